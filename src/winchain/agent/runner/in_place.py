"""Carries out a request in the caller's own folders, under another Python: that of Windows, under Wine.

The request and the answer are files, which leaves the standard streams to the build, or to a person.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from winchain.agent.runner.environment import Shell
from winchain.agent.runner.execute import execute, open_shell
from winchain.agent.runner.prompt import interact
from winchain.errors import Refusal
from winchain.files.disk import read_state, write_json
from winchain.files.ledger import Ledger
from winchain.plan import Folders, Plan, SourceFacts

if sys.platform == "win32":
    from winchain.agent.runner import win32

REQUEST, ANSWER, CANCEL = "request.json", "answer.json", "cancel"


def _answer(exchange: Path, write: Callable[[bytes], object]) -> dict[str, Any]:
    request = read_state(exchange / REQUEST)
    plan = Plan.from_json(request["plan"])
    attached = {name: Path(path) for name, path in request["attached"].items()}
    folders = Folders(**{name: Path(path) for name, path in request["folders"].items()}, attached=attached)
    if request["do"] == "execute":
        source = SourceFacts(**request["source"])
        return {"result": execute(plan, folders, write, (exchange / CANCEL).exists, Ledger(folders.out), source)}
    if request["do"] == "interact":
        if sys.platform == "win32":  # so that a kill ends the program too, which under Wine is no child of this process
            win32.JobObject(os.getpid())
        return {"exit_code": interact(plan, folders)}
    return {"env": open_shell(plan, folders).env, "plain_env": Shell({}).env}


def serve(exchange: Path, write: Callable[[bytes], object]) -> None:
    try:
        answer = _answer(exchange, write)
    except Refusal as refusal:
        answer = {"refusal": str(refusal)}
    write_json(exchange / ANSWER, answer)
