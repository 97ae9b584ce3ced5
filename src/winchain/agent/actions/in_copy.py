"""A step that builds in a copy of the source."""

from __future__ import annotations

from collections.abc import Mapping

from winchain.agent.actions import listed_headers, source_copy
from winchain.agent.actions.handler import Handler
from winchain.agent.runner.context import Ending, Extras
from winchain.agent.runner.masking import Masked
from winchain.plan import SOURCE_COPY
from winchain.plan.actions import BuildInCopy


class InCopyHandler(Handler[BuildInCopy]):
    def key(self) -> Mapping[str, object]:
        return {"the source's empty folders": self.context.inputs.facts.empty_folders}

    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        inputs, copy = self.context.inputs, self.context.path(SOURCE_COPY)
        if self.action.is_first:
            names = [*inputs.names, *inputs.facts.products, *inputs.facts.empty_folders]
            source_copy.make(inputs.folders.source, names, copy, inputs.folders.work, self.shell.env)
        with listed_headers.listed(self.context, self.step) as variables:
            return self.start(log, Extras(variables=variables))
