"""The scripts that take the place of GCC on PATH, on Linux. They add flags for any build system, and lead to sccache."""

from collections.abc import Sequence
from dataclasses import replace

from winchain.config.pins import digest
from winchain.plan import WRAPPED, WRAPPERS
from winchain.recipes.recipe import Build, Work

# sccache hashes the script in place of the compiler. So it names the pin, and no folder.
# A compile passes through it up to three times: from the build, to be preprocessed for the key, and to be compiled.
# sccache gets no command that reads or writes files which it does not know of. It would also replace /dev/null.
# Compilers that run at once would mix their lines in one list of headers.
_SCRIPT = """\
#!/bin/sh
# <pin>
case "$WINCHAIN_CACHING: $* " in
  on:*" -"[EMSv]" "* | on:*" -MM "* | on:*/dev/* | on:*.[sS]" "* | on:*assembler* | on:*" -Wa,-a"*) ;;
  on:*" -fdump-"* | on:*" -fstack-usage "* | on:*" -fcallgraph-info"* | on:*" -fopt-info"* | on:*" -aux-info"*) ;;
  on:*" -c "*) WINCHAIN_CACHING=inside; exec "$WINCHAIN_SCCACHE" "$0" "$@" ;;
esac
{ read -r folder; while IFS= read -r flag; do set -- "$flag" "$@"; done; } < "${0%/*}.txt"
[ -z "$SUNPRO_DEPENDENCIES" ] || SUNPRO_DEPENDENCIES="${SUNPRO_DEPENDENCIES%.d}.$$.d"
case "$WINCHAIN_CACHING: $* " in
  inside:*" -E "*) exec "$WINCHAIN_KEY_PYTHON" -IS "$WINCHAIN_KEY_SCRIPT" "$folder/<name>" "$@" ;;
esac
exec "$folder/<name>" "$@"
"""


def are_possible(build: Build[object]) -> bool:
    """Return whether the compiler is a GCC for Linux. Windows can start no script in the place of a program."""
    compiler = build.provided.cxx
    return bool(compiler and compiler.family == "gnu" and compiler.folder and not build.machines.on_windows)


def added_to(work: Work, build: Build[object], flags: Sequence[str] = ()) -> Work:
    """Return the work with the scripts, which put `flags` before a command's own."""
    compiler = build.provided.cxx
    assert compiler
    script = _SCRIPT.replace("<pin>", digest(build.pins.get("gcc"), *(it for it in flags if "@{" not in it), length=16))
    scripts = {f"{WRAPPERS}/{name}": script.replace("<name>", name) for name in (compiler.c, compiler.cxx)}
    listed = {WRAPPED: "".join(f"{line}\n" for line in (compiler.folder, *reversed(flags)))}
    path = [f"@{{files}}/{WRAPPERS}", *work.paths.get("PATH", ())]
    return replace(work, files={**work.files, **scripts, **listed}, paths={**work.paths, "PATH": path})
