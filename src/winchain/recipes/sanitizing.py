"""AddressSanitizer, for the compilers that have it."""

from typing import Literal

from winchain.recipes.recipe import Build

Sanitizer = Literal["address"]
# Without debug information, cl warns and the reports have no lines.
_FOR_MSVC = """\
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=address;-Z7>")
add_link_options("$<$<LINK_LANGUAGE:C,CXX>:/DEBUG>")
"""
_FOR_GNU = """\
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=address;-fno-omit-frame-pointer;-g>")
add_link_options(-fsanitize=address)
"""


def check(build: Build[object]) -> None:
    if build.provided.abi == "mingw":
        raise build.refuse(
            "GCC has no AddressSanitizer for Windows.", 'Use msvc, or a toolchain with target = "host".', "sanitize"
        )


def for_cmake(build: Build[object]) -> str:
    check(build)
    return _FOR_MSVC if build.provided.abi == "msvc" else _FOR_GNU


def notes(build: Build[object], wanted: Sanitizer | None) -> list[str]:
    return [build.provided.sanitizer_lacks] if wanted and build.provided.sanitizer_lacks else []
