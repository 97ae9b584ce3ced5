"""A step of the user's own recipe, which may call any build system or compiler."""

from __future__ import annotations

from winchain.agent.actions import listed_headers
from winchain.agent.actions.handler import Handler
from winchain.agent.reuse.opaque import OpaqueFolder
from winchain.agent.runner.context import Ending, Extras
from winchain.agent.runner.masking import Masked


class OpaqueHandler(Handler[OpaqueFolder]):
    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        if self.step.phase == "test":
            return self.start(log)
        with self.action.around(self.step, log), listed_headers.listed(self.context, self.step) as variables:
            return self.start(log, Extras(variables=variables))

    def own_logs(self) -> list[str]:
        return ["@{build}/**/meson-logs/*.*", "@{build}/**/Testing/**/*.[lx][om][gl]*"]
