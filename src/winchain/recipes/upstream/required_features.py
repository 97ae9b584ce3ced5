"""Fails a configure in which a project went on without something that was asked for."""

from collections.abc import Mapping

FILE = "expected.cmake"
DEFINE = {"CMAKE_PROJECT_INCLUDE_BEFORE": f"@{{files}}/{FILE}"}
# At the end of the top CMakeLists.txt, because projects turn features off in variables that the cache does not show.
_FRAME = """\
include_guard(GLOBAL)
{}function(winchain_finish)
{}endfunction()
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.19)
  cmake_language(DEFER CALL winchain_finish)
endif()
"""
_FEATURE = """\
  if(NOT ({condition}))
    message(SEND_ERROR "{name} was asked for, and the project turned it off. A message above says what it missed.")
  endif()
"""


def files(features: Mapping[str, str], commands: str = "", at_start: str = "") -> dict[str, str]:
    """Return the file with the checks.

    `features` maps names to CMake conditions that hold when they are on, and `commands` run after them.
    `at_start` runs before the project's own code.
    """
    checks = "".join(_FEATURE.format(name=name, condition=condition) for name, condition in features.items())
    return {FILE: _FRAME.format(at_start, checks + commands)}
