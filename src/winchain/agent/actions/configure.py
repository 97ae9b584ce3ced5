"""A step in which CMake or Meson sets up a build folder."""

from __future__ import annotations

import re
from collections.abc import Mapping

from winchain.agent import BadResult
from winchain.agent.actions import cmake_presets
from winchain.agent.actions.handler import Handler
from winchain.agent.reuse import cmake_trace, meson_log
from winchain.agent.reuse.configuring import Configuration
from winchain.agent.reuse.tree import RECORDS
from winchain.agent.runner.context import Ending, Extras, RunContext
from winchain.agent.runner.masking import Masked
from winchain.files.disk import read_state, remove
from winchain.plan import Step
from winchain.plan.actions import Configure


class ConfigureHandler(Handler[Configure]):
    def __init__(self, context: RunContext, step: Step, action: Configure) -> None:
        super().__init__(context, step, action)
        self._tree = context.tree_at(context.path(action.folder))
        self._preset = ""

    def prepare(self) -> None:
        if self.action.preset:
            self._preset = cmake_presets.apply(self.shell, *self.action.preset)

    def settings(self) -> Mapping[str, object]:
        return {"the preset": self._preset}

    def why_again(self) -> str | None:
        return Configuration(self._tree, self.shell.env).why_again()

    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        configuration = Configuration(self._tree, self.shell.env)
        configuration.begin(same_settings)
        if self.action.system == "cmake":
            return self._with_cmake(configuration, log)
        ending = self.start(log)
        if ending.passed:
            configuration.finish(meson_log.reads_in(self._tree))
        return ending

    def _with_cmake(self, configuration: Configuration, log: Masked) -> Ending:
        trace = self._tree.folder / RECORDS / "trace.json"
        try:
            ending = self.start(log, Extras(cmake_trace.prepare(trace), output_filter=cmake_trace.without_notices))
            if not ending.passed:
                return ending
            configuration.finish(cmake_trace.reads_in(trace, self.context.inputs, self._tree.root))
        finally:
            remove(trace)  # it holds the value of every variable
        ignored = set(self.action.must_read) & set(cmake_trace.unused(self.context.out / self.step.log))
        if ignored:
            fix = "The recipe does not fit this release. To go on anyway, set those in the project's `defines`"
            raise BadResult(f"ignored {', '.join(sorted(ignored))}.\n{fix}")
        return ending

    def own_logs(self) -> list[str]:
        return [f"{self.action.folder}/meson-logs/*.*"]


def project_version(context: RunContext) -> str:
    """Return the version that the project has told CMake or Meson, if it has."""
    for action in (step.action for step in context.plan.steps if isinstance(step.action, Configure)):
        folder = context.path(action.folder)
        version = read_state(folder / "meson-info/intro-projectinfo.json").get("version", "")
        if (folder / "CMakeCache.txt").is_file():
            cache = (folder / "CMakeCache.txt").read_text("utf-8", "replace")
            version = "".join(re.findall(r"(?m)^CMAKE_PROJECT_VERSION:\w+=(.*)", cache))
        if re.fullmatch(r"\d[\w.+-]*", version):
            return context.secrets.mask(version)
    return ""
