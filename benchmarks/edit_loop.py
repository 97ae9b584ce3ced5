"""From one edit to tested with MSVC under Wine, against the same tools by hand: python -m benchmarks.edit_loop. Linux."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import BIN, finish, in_turns, report_ratio, run, run_with_wine_up
from tests.support import msvc
from tests.support.user import User

LISTS = """
project(p CXX)
enable_testing()
file(GLOB parts parts/*.cpp)
add_library(parts STATIC ${parts})
foreach(number RANGE 1 4)
  add_executable(check${number} check.cpp)
  target_link_libraries(check${number} parts)
  add_test(NAME check${number} COMMAND check${number})
endforeach()
install(TARGETS check1)
"""
SCRIPT = "execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${CMAKE_SOURCE_DIR}/VERSION OUTPUT_VARIABLE version)\n"
HEADERS = "install(DIRECTORY include DESTINATION .)\n"
PART = "#include <map>\n#include <string>\nint part{0}() {{ std::map<std::string, int> m; return m[std::to_string({0})]; }}\n"
CHECK = """
#include <windows.h>
int part7();
int main() { Sleep(MILLISECONDS); return part7(); }
"""
AGAIN = [
    'wine cmake --build by-hand --parallel "$(nproc)"',
    "wine cmake --install by-hand --prefix installed",
    'wine ctest --test-dir by-hand --parallel "$(nproc)"',
]


def project(folder: Path, more_lists: str, keys: str = "", milliseconds: int = 1000) -> User:
    """Each of its four tests takes these milliseconds."""
    user = User(folder)
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    user.configure(
        f'{msvc.toolchain()}[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "src"\n{keys}'
    ).lock()
    user.cmake_lists(LISTS + more_lists)
    user.write("src/VERSION", "1")
    user.write("src/check.cpp", CHECK.replace("MILLISECONDS", str(milliseconds)))
    for number in range(40):
        user.write(f"src/parts/{number}.cpp", PART.format(number))
    user.winchain("prove", "t")  # installs the tools
    return user


def tested(user: User, *words: str) -> float:
    return run([BIN / "winchain", "test", "p", *words], user.root, user.env)


def after_an_edit(user: User) -> float:
    """Both cases build from one source, so the edit is also the next one's."""
    user.write("src/parts/7.cpp", user.read("src/parts/7.cpp") + f"int more{len(user.read('src/parts/7.cpp'))};\n")
    return tested(user)


def against_by_hand(what: str, user: User, goal: float = 1.3) -> None:
    tested(user)
    variables = json.loads(subprocess.check_output([BIN / "winchain", "env", "t", "--shell", "json"], cwd=user.root))
    run_with_wine_up(["wine cmake -S src -B by-hand -G Ninja -DCMAKE_BUILD_TYPE=Release", *AGAIN], user.root, variables)
    times = in_turns(partial(after_an_edit, user), partial(run_with_wine_up, AGAIN, user.root, variables), rounds=5)
    report_ratio(f"{what}: winchain / by hand", *times, goal)


with tempfile.TemporaryDirectory() as top:
    against_by_hand("40 files", project(Path(top, "plain"), ""))
    against_by_hand("40 files and a script", project(Path(top, "script"), SCRIPT, 'scripts-read = ["VERSION"]'))
    with_headers = project(Path(top, "headers"), HEADERS)
    for number in range(5000):
        with_headers.write(f"src/include/{number % 50}/{number}.h", f"int declared{number}();\n")
    first = tested(with_headers)
    (edits,) = in_turns(partial(after_an_edit, with_headers), rounds=3)
    report_ratio("5,000 installed headers: an edit / the first build", edits, (first,) * len(edits), 0.3)
finish()
