"""Decides how the programs that a build makes are started: as they are, through Wine, or not at all."""

from dataclasses import dataclass, replace

from winchain.plan import Step
from winchain.toolchain.description import Machines


@dataclass(frozen=True)
class Launcher:
    obstacle: str | None = None  # why they cannot be started as they are
    emulated: bool = False  # the runner then uses Wine, or skips the step if it finds none
    x86: bool = False

    @classmethod
    def of(cls, machines: Machines) -> "Launcher":
        if machines.other_processor:
            return cls("arm64 programs cannot run on this machine. Test them on an Arm host.")
        if not machines.cross:
            return cls(x86=machines.arch == "x86")
        obstacle = "Windows programs cannot run on this machine. Test them on Windows, or with --on HOST."
        if (machines.platform, machines.arch) != ("linux-64", "x64"):  # Wine emulates no processor
            return cls(obstacle)
        return cls(obstacle, emulated=True)

    def variable(self, name: str) -> dict[str, str]:
        """Return the CMake variable by which a project learns of the emulator."""
        return {name: "@{wine}"} if self.emulated else {}

    def harness(self, step: Step) -> Step:
        """Return the step adapted to this machine, given that it starts the built programs itself, as CTest does."""
        if self.emulated:
            return step.requiring("wine")
        return replace(step.requiring("x86") if self.x86 else step, skip=self.obstacle)

    def program(self, step: Step) -> Step:
        """Return the step adapted to this machine, given that its command is one of the built programs."""
        return self.harness(replace(step, argv=["@{wine}", *step.argv]) if self.emulated else step)
