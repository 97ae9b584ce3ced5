"""Finds the handler for a step's action."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from winchain.agent.actions.compile import CompileHandler
from winchain.agent.actions.configure import ConfigureHandler
from winchain.agent.actions.handler import Handler
from winchain.agent.actions.in_copy import InCopyHandler
from winchain.agent.actions.install import InstallHandler
from winchain.agent.actions.opaque import OpaqueHandler
from winchain.agent.actions.packages import PackagesHandler
from winchain.agent.actions.testing import CTestHandler, MesonTestHandler
from winchain.agent.reuse.opaque import OpaqueFolder
from winchain.agent.runner.context import RunContext
from winchain.plan import Step, actions

_HANDLERS: Mapping[type, type[Handler[Any]]] = {
    actions.Run: Handler,
    actions.Configure: ConfigureHandler,
    actions.Compile: CompileHandler,
    actions.Install: InstallHandler,
    actions.BuildInCopy: InCopyHandler,
    actions.InstallPackages: PackagesHandler,
    actions.CTest: CTestHandler,
    actions.MesonTest: MesonTestHandler,
}


def handler_of(context: RunContext, step: Step, opaque: OpaqueFolder | None = None) -> Handler[Any]:
    """Return the handler that carries out a step. `opaque` is the build folder of a recipe of the user's."""
    if opaque and isinstance(step.action, actions.Run):
        return OpaqueHandler(context, step, opaque)
    return _HANDLERS[type(step.action)](context, step, step.action)
