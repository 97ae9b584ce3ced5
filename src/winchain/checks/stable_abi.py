"""Checks with abi3audit that a wheel for the stable ABI uses nothing else of Python."""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from winchain.files.disk import read_state, write_json
from winchain.plan import STABLE_ABI
from winchain.reports.report import Report

_MOST_SYMBOLS = 8


def _faults(wheel: Path) -> Iterator[str]:
    argv = [sys.executable, "-m", "abi3audit", "--strict", "--report", str(wheel)]
    done = subprocess.run(argv, capture_output=True, text=True, errors="replace", check=False)
    if not done.stdout.startswith("{"):
        yield f"abi3audit could not read it: {done.stderr.strip()[-400:]}"
        return
    for module in json.loads(done.stdout)["specs"][str(wheel)]["wheel"]:
        result = module["result"]
        if result["non_abi3_symbols"]:
            symbols = ", ".join(sorted(result["non_abi3_symbols"])[:_MOST_SYMBOLS])
            yield f"{module['name']} uses {symbols}, which the stable ABI lacks."
        if not result["is_abi3_baseline_compatible"]:
            symbols = ", ".join(sorted(result["future_abi3_objects"])[:_MOST_SYMBOLS])
            yield f"{module['name']} needs Python {result['computed']} for {symbols}, and its tag says {result['baseline']}."


def checked(report: Report, memo: Path) -> Report:
    """Return the report, failed if one of its wheels breaks its tag's promise. `memo` spares a second look."""
    wheels = {name: sha256 for name, sha256 in report.sha256.items() if name.endswith(".whl") and "-abi3-" in name}
    if not wheels or report.status not in ("passed", "skipped") or read_state(memo) == wheels:
        return report
    faults = [fault for name in wheels for fault in _faults(Path(report.folder, name))]
    if not faults:
        write_json(memo, wheels)
        return report
    fix = f'Define Py_LIMITED_API to match the tag, or add to the project: waive = {{ {STABLE_ABI} = "your reason" }}'
    return replace(
        report, status="failed", reason="\n".join(["The wheel is not what its tag abi3 says.", *faults, fix])
    )
