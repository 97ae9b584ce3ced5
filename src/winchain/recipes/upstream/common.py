"""What the recipes for large upstream projects share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from winchain.config.typed import Shape
from winchain.config.versions import within
from winchain.errors import suggest
from winchain.plan import Check
from winchain.recipes.cmake import SUBMODULES
from winchain.recipes.recipe import Build

CudaArch = Annotated[str, Shape(r"\d+\.\d[af]?(\+PTX)?", 'a compute capability such as "8.6" or "9.0+PTX"')]
_CAPABILITIES = "3.5 3.7 5.0 5.2 5.3 6.0 6.1 6.2 7.0 7.2 7.5 8.0 8.6 8.7 8.8 8.9 9.0 10.0 10.1 10.3 11.0 12.0 12.1"


def script(name: str) -> dict[str, str]:
    """Return a file of scripts/ in the form that Work.files takes."""
    return {name: (Path(__file__).with_name("scripts") / name).read_text("utf-8")}


def checks(gigabytes: int, longest_source: int, build_folder: str = "@{build}", submodules: bool = True) -> list[Check]:
    shorten = "Move the source to a short path such as D:/src, or set WINCHAIN_WORK to one, or build with --on docker."
    return [
        Check("exists", "@{source}/CMakeLists.txt", "Correct the project's source."),
        *([SUBMODULES] if submodules else []),
        Check("path-length", "@{source}", shorten, longest_source),
        Check(
            "disk", build_folder, "Free some disk, or set WINCHAIN_WORK, or raise container.disk.", gigabytes * 10**9
        ),
    ]


def onednn_fault(build: Build[object], folder: str) -> list[Check]:
    """Return the check for a oneDNN that crashes MSVC 14.27.

    Unlike the lock's rule, it reads the version that is really there.
    """
    compiler = build.provided.cxx
    if (
        not compiler
        or (compiler.family, compiler.version) != ("msvc", "14.27")
        or "ice-onednn" in build.machines.waived
    ):
        return []
    fix = 'MSVC 14.27 crashes (C1001) on oneDNN before 1.6.2. Use toolset = "14.26", or a newer oneDNN [ice-onednn].'
    return [Check("version", f"{folder}/CMakeLists.txt", fix, pattern=r'PROJECT_VERSION "([\d.]+)', least=(1, 6, 2))]


def old_submodules(build: Build[object]) -> dict[str, str]:
    """Return the define with which CMake 4 accepts submodules that ask for a CMake before 3.5."""
    return {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"} if within(build.versions.get("cmake", "4"), ">=4") else {}


def capability(architecture: str) -> str:
    return re.sub(r"[^\d.]", "", architecture)


def cuda_architectures(build: Build[object], chosen: Sequence[str], usual: Sequence[str]) -> Sequence[str]:
    """Return the GPU architectures to build for. They are always listed, because a container has no GPU to detect."""
    if not build.provided.cuda:
        if chosen:
            build.need("cuda", because="cuda-arch")
        return ()
    for architecture in chosen:
        if capability(architecture) not in (known := _CAPABILITIES.split()):
            raise build.refuse(
                f'no GPU has compute capability "{architecture}".', suggest(architecture, known), "cuda-arch"
            )
    return chosen or usual


def is_on(value: object) -> bool:
    """Return whether CMake's if() reads this constant as true."""
    return not re.fullmatch("|0|OFF|NO|FALSE|N|IGNORE|NONE|(.*-)?NOTFOUND", str(value).upper())
