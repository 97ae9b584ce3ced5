"""Leads a build's compiles to sccache, through a program that stands before the compiler.

For GCC that is the script of recipes/gcc_scripts.py, and for MSVC it is cl_front.c. Outside a run, both start the
compiler directly.
"""

from __future__ import annotations

import os
import pkgutil
import sys

from winchain.agent.runner import own_programs, processes
from winchain.agent.runner.context import RunContext
from winchain.files.disk import update
from winchain.plan import WRAPPED


def _for_gcc(context: RunContext) -> dict[str, str]:
    script = context.path("@{files}/cache/gcc_key.py")
    update(script, (pkgutil.get_data(__package__, script.name) or b"").decode())
    return {"WINCHAIN_CACHING": "on", "WINCHAIN_KEY_PYTHON": sys.executable, "WINCHAIN_KEY_SCRIPT": str(script)}


def _for_msvc(context: RunContext) -> dict[str, str]:
    env = context.shell.env
    front = own_programs.build(
        context,
        "services/cache/cl_front.c",
        context.path("@{files}/cache/cl.exe"),
        lambda output: ["cl", "/nologo", "/MT", "cl_front.c", f"/Fe{output}"],
    )
    variables = {"WINCHAIN_CL": processes.locate("cl", env)}
    if context.plan.cl_front == "on-path":
        return variables | {"PATH": f"{front.parent}{os.pathsep}{env['PATH']}"}
    launchers = ("CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER")
    return variables | {name: env.get(name, front.as_posix()) for name in launchers}


def put_in_place(context: RunContext) -> None:
    """Add the variables with which the steps' compiles reach sccache."""
    env = context.shell.env
    env["WINCHAIN_SCCACHE"] = processes.locate("sccache", env)
    if WRAPPED in context.plan.files:
        env |= _for_gcc(context)
    elif context.plan.cl_front != "none":
        try:
            env |= _for_msvc(context)
        except own_programs.Unavailable as error:
            context.warn(f"This run compiles without sccache, because {error}")
