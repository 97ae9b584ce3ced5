"""Gives GCC and its tools their plain names, such as gcc and ar, where their own start with the target's.

Makefiles call them so, and would get this machine's own. On Windows, Meson activates the machine's Visual Studio unless it
finds a plain gcc (mesonbuild/utils/vsenv.py).
"""

from dataclasses import replace

from winchain.recipes.recipe import Build, Work

_FOLDER = "plain-names"
_BINUTILS = ("ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "strip")


def added_to(work: Work, build: Build[object]) -> Work:
    compiler = build.provided.cxx
    if not compiler or compiler.family != "gnu":
        return work
    prefix = compiler.c.removesuffix("gcc")
    names = ("gcc", "g++", *_BINUTILS, *(("windres", "dlltool") if build.machines.for_windows else ()))
    programs = {name: prefix + name for name in names} | {"cc": compiler.c, "c++": compiler.cxx}
    if build.machines.on_windows:
        files = {f"{_FOLDER}/{name}.bat": f"@{program} %*\n" for name, program in programs.items()}
    else:
        files = {f"{_FOLDER}/{name}": f'#!/bin/sh\nexec {program} "$@"\n' for name, program in programs.items()}
    path = list(dict.fromkeys([f"@{{files}}/{_FOLDER}", *work.paths.get("PATH", ())]))
    return replace(work, files={**work.files, **files}, paths={**work.paths, "PATH": path})
