"""The steps that compile and run each component's proof, and the recipe that has nothing else."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import winchain.components
from winchain.components import COMPONENTS, in_order
from winchain.components.component import Proof
from winchain.plan import Step
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.toolchain.description import Compiler

_SOURCES = Path(winchain.components.__file__).with_name("proofs")
_SKIPPED = 77
_TIMEOUT = 600


def proofs_of(build: Build[object]) -> list[Proof]:
    return [
        proof for name in in_order(build.pins) for proof in COMPONENTS[name].proofs(build.pins[name], build.machines)
    ]


def files(build: Build[object]) -> dict[str, str]:
    names = [*(path.name for path in sorted(_SOURCES.glob("*.h"))), *(proof.source for proof in proofs_of(build))]
    return {f"proofs/{name}": (_SOURCES / name).read_text("utf-8") for name in names}


def _locked(version: str) -> list[str]:
    numbers = [*map(int, re.findall(r"\d+", version)), -1, -1, -1]
    return [f"-DLOCKED_{part}={number}" for part, number in zip(("MAJOR", "MINOR", "PATCH"), numbers, strict=False)]


def _command(build: Build[object], proof: Proof, compiler: Compiler, output: str) -> list[str]:
    includes = [f"-I{folder}" for folder in proof.includes]
    common = [compiler.cxx, *proof.flags, *_locked(proof.version), *includes, f"@{{files}}/proofs/{proof.source}"]
    if compiler.family == "msvc":
        kind = ["/LD"] if proof.extension else []
        return [*common, "/nologo", "/EHsc", "/MD", *kind, f"/Fe{output}", *proof.libraries]
    link_flags = shlex.split(build.provided.environment.env.get("LDFLAGS", ""))
    if compiler.family == "nvcc":
        return [*common, "-o", output, *proof.libraries, *(flag.replace("-Wl,", "-Xlinker=") for flag in link_flags)]
    kind = []
    if proof.extension:  # on Windows, Python does not look for the compiler's DLLs on PATH
        kind = ["-shared", "-static" if build.machines.for_windows else "-fPIC"]
    system = ["-pthread"] if build.machines.for_windows else ["-pthread", "-ldl"]
    return [*common, *kind, "-o", output, *proof.libraries, *system, *link_flags]


def _steps(build: Build[object], proof: Proof) -> list[Step]:
    folder = f"@{{work}}/proofs/{proof.name}"

    def step(verb: str, argv: Sequence[str]) -> Step:
        return Step(f"prove-{proof.name}-{verb}", argv, "configure", folder, timeout=_TIMEOUT, skip_code=_SKIPPED)

    if proof.impossible or not (compiler := proof.compiler or build.provided.cxx):
        return [replace(step("build", ()), skip=proof.impossible or "The toolchain has no compiler.")]
    if proof.extension:
        output = "proof.pyd" if build.machines.for_windows else "proof.so"
        run = step("run", ["python", "-B", "-c", "import proof; print(proof.check([1, 2, 3]))"])
    else:
        output = "proof.exe" if build.machines.for_windows else "proof"
        run = step("run", [f"{folder}/{output}"])
    run = build.launcher.program(run)
    compiling = replace(step("build", _command(build, proof, compiler, output)), remove=[folder])
    if not proof.gpu:
        return [compiling, run]
    versions = replace(run, name=f"prove-{proof.name}-load", argv=[*run.argv, "versions"])
    return [compiling, versions, replace(run, gpu=proof.gpu)]


def chains(build: Build[object], any_version: bool) -> dict[str, list[Step]]:
    """Return each proof's steps. A step that does not pass ends its proof."""
    return {
        proof.name: _steps(build, replace(proof, version="") if any_version else proof) for proof in proofs_of(build)
    }


@dataclass(frozen=True)
class NoOptions:
    pass


def _work(build: Build[NoOptions]) -> Work:
    if not (build.provided.cxx and proofs_of(build)):
        raise build.refuse("the toolchain has no compiler to prove.", 'Add msvc = "14.44.*" or gcc = "15.*" to it.')
    return Work([], prove="always")


RECIPE = Recipe(NoOptions, _work)
