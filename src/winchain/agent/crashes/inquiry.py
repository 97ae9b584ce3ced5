"""Gets the stacks of the tests that crashed or hung in one step.

A debugger slows a program and changes what it does, so no test's verdict comes from a run under one. A test that has
crashed is run a second time, only for its stack.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from winchain.agent.crashes import frames, junit, suspects, text, tracers, traces
from winchain.agent.crashes.suspects import Suspect
from winchain.agent.runner import exit_codes, processes, single_tests
from winchain.agent.runner.context import Ending, RunContext
from winchain.agent.runner.masking import Masked
from winchain.agent.runner.own_programs import Unavailable
from winchain.agent.runner.single_tests import SingleTest
from winchain.errors import Refusal
from winchain.files.disk import remove
from winchain.plan import Crash, Frame, Step

_MOST_SECOND_RUNS = 3
_LONGEST_HANG = 60  # seconds, in a second run
_ABORTING = re.compile(r"abort|raise|_w?assert|terminate")
_SECOND_RUN = "The stack is from a second run of the test, which has no say in the verdict."
_Threads = Sequence[Sequence[Frame]]


class Inquiry:
    def __init__(self, context: RunContext, step: Step) -> None:
        self._context, self._step = context, step
        self._hung: _Threads | None = None  # where the step's programs stood at its own time-out

    @cached_property
    def _tracer(self) -> tracers.Tracer:
        return tracers.kind_for(self._step)(self._context)

    def at_time_out(self, leader: int, env: Mapping[str, str]) -> None:
        """Take the stacks of a step that is about to be ended."""
        self._hung = []
        if tracers.kind_for(self._step).can_attach:
            with suppress(Unavailable):
                self._tracer.look(leader, env)
                self._hung = traces.running_threads(self._tracer.take())

    def crashes(self, ending: Ending, seconds: float, log: Masked) -> list[Crash]:
        """Return the crashes of a step that has failed, and write them to its log and its JUnit file."""
        context, step = self._context, self._step
        if self._hung:
            found = [self._with_stacks(Crash(step.name, _hang(step.timeout or seconds)), self._hung)]
        elif self._hung is not None:
            found = list(self._from_second_runs([Suspect(step.name, step.timeout or seconds, hung=True)], log))
        else:
            found = list(self._from_second_runs(suspects.of(context, step, ending.code, seconds), log))
        found = [self._masked(self._named(crash)) for crash in found]
        for crash in found:
            log.write("".join(f"{line}\n" for line in ("", *text.lines(crash))).encode(errors="replace"))
        if found and step.junit:
            junit.record(found, context.out / step.junit, step.name)
        return found

    def _from_second_runs(self, suspected: Sequence[Suspect], log: Masked) -> Iterator[Crash]:
        for number, suspect in enumerate(suspected):
            crash = Crash(suspect.name, _hang(suspect.seconds) if suspect.hung else suspect.fault)
            if number >= _MOST_SECOND_RUNS:
                crash = replace(crash, notes=[f"Only the first {_MOST_SECOND_RUNS} tests of a step get a stack."])
            else:
                try:
                    crash = self._from_second_run(suspect, crash, log)
                except (Unavailable, Refusal, OSError) as error:
                    crash = replace(crash, notes=[f"There is no stack, because {str(error).rstrip('.')}."])
            if crash.fault:
                yield crash

    def _from_second_run(self, suspect: Suspect, crash: Crash, log: Masked) -> Crash:
        """Return the crash with its stack. It has no fault if neither run has shown one."""
        tracer, context = self._tracer, self._context
        limit = min(suspect.seconds, _LONGEST_HANG) if suspect.hung else 3 * suspect.seconds + 30
        log.write(f"\nRunning {suspect.name} again, to see where it stops.\n".encode(errors="replace"))
        with context.environment(self._step) as env, self._keeping_results():
            test = single_tests.find(self._step, context.shell, env, suspect.name)
            if not test:
                raise Unavailable("the test's command is not known")
            ran_out = self._run_watched(test, limit) is None
        found = tracer.take()
        if suspect.hung:
            threads = traces.running_threads(found)
            if not threads:
                why = "none of the project's programs was running" if ran_out else "the test ended in a second run"
                return replace(crash, notes=[f"There is no stack, because {why}."])
            note = f"The stack is from {limit:.0f} s into a second run of the test, which has no say in the verdict."
            return self._with_stacks(replace(crash, notes=[note]), threads)
        for trace in reversed(found):
            fault = self._fault_of(trace, ran_out)
            if fault:
                return self._with_stacks(replace(crash, fault=fault, notes=[_SECOND_RUN]), trace.threads)
        return replace(crash, notes=["There is no stack, because the test did not crash in a second run."])

    def _run_watched(self, test: SingleTest, limit: float) -> int | None:
        """Run the test and its fixtures. It is looked at before a time-out or a dialog has it ended."""
        tracer, cancelled = self._tracer, self._context.cancelled

        def look(leader: int) -> None:
            tracer.look(leader, test.env)

        def run_all(fixtures: Sequence[SingleTest]) -> None:
            for fixture in fixtures:
                processes.run(fixture.argv, fixture.env, fixture.cwd, len, self._step.timeout or 1500, cancelled)

        run_all(test.set_up)
        watched = tracer.watching(test)
        code = processes.run(watched.argv, watched.env, watched.cwd, len, limit, cancelled, processes.Hooks(look, look))
        run_all(test.clean_up)
        return code

    def _fault_of(self, trace: traces.ProgramStacks, ran_out: bool) -> str:
        if trace.code is None:  # it was looked at, either at a dialog or at the end of its time
            return "" if ran_out else exit_codes.fault(exit_codes.AT_A_DIALOG)
        if trace.code != suspects.ABORTED:
            return exit_codes.fault(trace.code) or f"the exception {trace.code:#x}"
        functions = (frame.function for thread in trace.threads for frame in thread)
        return "a call of abort()" if any(map(_ABORTING.fullmatch, functions)) else ""

    @contextmanager
    def _keeping_results(self) -> Iterator[None]:
        """Undo what a second run writes to the step's JUnit file."""
        file = self._context.out / self._step.junit if self._step.junit else None
        first = file.read_bytes() if file and file.is_file() else None
        try:
            yield
        finally:
            if file and first is not None:
                file.write_bytes(first)
            elif file:
                remove(file)

    def _with_stacks(self, crash: Crash, threads: _Threads) -> Crash:
        chosen = frames.of_interest(threads, self._tracer)
        stacks = [frames.readable(thread, self._tracer) for thread in chosen]
        lacks_lines = any(frames.lacks_line(thread, self._tracer) for thread in chosen[:1])
        advice = [self._context.plan.way_to_lines] if lacks_lines and self._context.plan.way_to_lines else []
        return replace(crash, threads=stacks, notes=[*crash.notes, *advice])

    def _named(self, crash: Crash) -> Crash:
        """Return the crash with its test's name. When pytest itself crashes, only Python's traceback has that."""
        if crash.test != self._step.name:
            return crash
        said = suspects.last_output(self._context.out / self._step.log).partition("Current thread ")[2]
        function = re.search(r'^  File ".*", line \d+ in (test\w*)$', said, re.M)
        return replace(crash, test=function[1]) if function else crash

    def _masked(self, crash: Crash) -> Crash:
        mask = self._context.secrets.mask
        threads = [
            [replace(at, module=mask(at.module), function=mask(at.function), file=mask(at.file)) for at in thread]
            for thread in crash.threads
        ]
        return Crash(mask(crash.test), crash.fault, threads, list(map(mask, crash.notes)))


def _hang(seconds: float) -> str:
    return f"still running after {seconds:.0f} s"
