"""A step in which Ninja or MSBuild builds in a configured folder."""

from __future__ import annotations

from pathlib import Path

from winchain.agent import BadResult
from winchain.agent.actions.handler import Handler
from winchain.agent.reuse.compiling import Compilation
from winchain.agent.reuse.tree import BuildTree
from winchain.agent.runner.context import Ending
from winchain.agent.runner.masking import Masked
from winchain.files import patterns
from winchain.files.disk import remove
from winchain.plan.actions import Compile


class CompileHandler(Handler[Compile]):
    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        context, ending = self.context, Ending("failed")
        tree = context.tree_at(context.path(self.action.folder))
        argv = [*self.shell.argv(self.step.argv), *self._wanted_outputs(tree)]
        self._remove_what_is_replaced()
        compilation = Compilation(tree, context.say)
        compilation.begin(context.ninja_in(tree, self.step, log))
        try:
            ending = context.start(self.step, argv, log)
        finally:
            compilation.finish(ending.passed)
        return ending

    def _wanted_outputs(self, tree: BuildTree) -> list[str]:
        wanted: set[str] = set()
        for pattern in map(self.shell.expand, self.action.outputs):
            matches = patterns.matcher([pattern])
            names = {name for edge in tree.edges if matches(name := edge.name.replace("\\", "/"))}
            if not names:
                raise BadResult(
                    f"cannot build {pattern}, because no program of the project matches it.\nCorrect the options"
                )
            wanted |= names
        return sorted(wanted)

    def _remove_what_is_replaced(self) -> None:
        """Delete the files that an earlier build, perhaps of another variant, installed into the source."""
        if self.action.replaces:
            inputs = self.context.inputs
            for name in filter(patterns.matcher(self.action.replaces), inputs.facts.products):
                remove(Path(inputs.folders.source, name))
