"""Steps in which a build system runs a project's tests."""

from __future__ import annotations

import shutil

from winchain.agent.actions import gpu_tests
from winchain.agent.actions.handler import Handler
from winchain.agent.runner.context import Ending
from winchain.agent.runner.masking import Masked
from winchain.plan.actions import CTest, MesonTest


class CTestHandler(Handler[CTest]):
    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        if not self.action.spares_gpu_tests or self.shell.has_gpu("cuda"):
            return self.start(log)
        step, context = self.step, self.context
        argv, build = self.shell.argv(step.argv), context.path(step.cwd)
        found = gpu_tests.split(argv, self.shell.env, build)
        if not (found.skipped and step.junit):
            return self.start(log)
        ending = Ending("skipped")
        if found.kept:
            ending = context.start(step, [*argv, *gpu_tests.only_kept(found, build / "winchain-tests.txt")], log)
        gpu_tests.record(found, context.out / step.junit)
        log.write(f"{gpu_tests.REASON} Skipped: {', '.join(found.skipped)}\n".encode())
        return ending if ending.status == "failed" else Ending(ending.status, 0, gpu_tests.REASON)

    def own_logs(self) -> list[str]:
        return ["@{build}/Testing/**/*.[lx][om][gl]*"]


class MesonTestHandler(Handler[MesonTest]):
    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        ending = self.start(log)
        written = self.context.path(f"{self.action.folder}/meson-logs/testlog.junit.xml")
        if written.is_file() and self.step.junit:
            shutil.move(written, self.context.out / self.step.junit)
        return ending

    def own_logs(self) -> list[str]:
        return [f"{self.action.folder}/meson-logs/*.*"]
