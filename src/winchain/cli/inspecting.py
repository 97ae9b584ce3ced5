"""The commands audit and diagnose. Both work without a toolchains.toml."""

import sys
from pathlib import Path

from winchain import terminal
from winchain.cli import Outcome, console
from winchain.errors import Refused
from winchain.lock.workspace import Workspace


def audit(
    path: str,
    also: list[str] | None = None,
    project: str | None = None,
    waive: list[str] | None = None,
    debug_build: bool = False,
) -> Outcome:
    from winchain.checks.audit import binaries, rules  # pefile is slow to load
    from winchain.checks.audit.findings import Expected
    from winchain.checks.audit.lock import check_waivers, expected_of

    paths, waivers, expected = [path, *(also or ())], waive or [], Expected(debug=debug_build)
    if project:
        selection = Workspace.open().select(project)
        expected, waivers = expected_of(selection, debug_build), [*waivers, *selection.project.waive]
    check_waivers(waivers)
    everything = [binary for path in paths for binary in binaries.find(Path(path))]
    named = {Path(path).as_posix() for path in paths}
    for broken in (file for file in everything if isinstance(file, binaries.Unreadable) and file.path in named):
        raise Refused(broken.message, broken.fix)
    findings = rules.judge(everything, expected, waivers)
    found = [file for file in everything if isinstance(file, binaries.Binary)]
    rows = [(binary.path, binary.machine or "any", binary.linker, binary.compiler or "") for binary in found]
    columns = ("path", "machine", "linker", "compiler")
    terminal.say(terminal.table([("binary", *columns[1:]), *rows]) if rows else "No Windows binaries.")
    for finding in findings:
        terminal.say(f"{finding.severity}: {finding.rule}: {finding.message}")
        if finding.severity == "error":
            console.annotate(finding.rule, finding.message)
    errors = sum(finding.severity == "error" for finding in findings)
    terminal.say(f"{len(found)} binaries, {errors} errors.")
    listed = [{key: getattr(binary, key) for key in columns} | {"imports": list(binary.imports)} for binary in found]
    return {"binaries": listed, "findings": findings}, int(bool(errors))


def diagnose(log: str | None = None, encoding: str | None = None) -> Outcome:
    from winchain.checks.diagnose import logs  # re2 is slow to load

    found = (
        logs.of_file(Path(log), encoding)
        if log and log != "-"
        else logs.of_stream(sys.stdin.buffer, "Standard input", encoding)
    )
    if found.member:
        terminal.say(f"In {found.member}:")
    error = found.first_error
    for finding in found.findings:
        terminal.say(f"{'Cause' if finding.sure else 'Likely cause'}: {finding.cause}. {finding.explanation}")
        terminal.say(f"  line {finding.line_number}: {finding.line}")
        terminal.say("  Fix: " + finding.fix.replace("\n", "\n    "))
    if not found.findings:
        terminal.say("No known cause." if error else "No known cause, and no error.")
    if error and not found.findings:
        terminal.say(f"First error, line {error.line_number}: {error.line}")
        for label, text in (("Its command", error.command), ("Its vendor explains it", error.page)):
            if text:
                terminal.say(f"{label}: {text}")
    return found, 0
