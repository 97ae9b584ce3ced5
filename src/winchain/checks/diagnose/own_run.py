"""Adds to the diagnosis of one of winchain's own runs, for which it has the toolchain and the source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from winchain.checks.diagnose.causes import causes
from winchain.checks.diagnose.finding import Finding
from winchain.checks.diagnose.scan import Diagnosis
from winchain.plan import Lookup

# The causes that the log alone only guesses at.
_ABOUT_SYMBOLS = ("symbol-unresolved", "static-lib-dllimport", "windows-library-not-linked")
_ABOUT_HEADERS = ("header-not-found", "python-library-missing", "blas-not-found", "cuda-not-found")
_AS_IF_ON_LINUX = (*_ABOUT_SYMBOLS, "header-not-found", "posix-only-code", "python-module-missing", "old-c-code")
_COMPILERS = ("@{msvc}", "@{gcc}", "@{vs}")


@dataclass(frozen=True)
class RunKnowledge:
    lookups: Sequence[Lookup] = ()
    has_msvc: bool = False
    limit: str = ""  # of winchain's own, which this project is known to meet


def _as(cause: str, finding: Finding, fix: str) -> Finding:
    return replace(finding, cause=cause, explanation=causes()[cause].explanation, fix=fix, sure=True)


def _for_symbol(finding: Finding, lookup: Lookup, has_msvc: bool) -> Finding:
    place, name = lookup.places[0], lookup.name.removeprefix("__imp_")
    library = PurePosixPath(place).name
    if place.startswith(("@{build}", "@{source-copy}")):
        if finding.cause == "static-lib-dllimport":
            fix = (
                f"This build's own {library} has {name}. Link it. If it is linked already, it is static, and its header"
            )
            return replace(finding, fix=f"{fix} says dllimport: define the header's macro for a static build.")
        return _as(
            "symbol-unresolved",
            finding,
            f"This build's own {library} has {name}. Link it, as with target_link_libraries.",
        )
    flag = f'env.LINK = "{library}"' if has_msvc else f"-l{library.removeprefix('lib').partition('.')[0]}"
    is_windows = place.startswith(_COMPILERS) or "Windows Kits" in place
    fix = f"{library} has {name}. Link it, as with {flag}."
    return _as("windows-library-not-linked" if is_windows else "symbol-unresolved", finding, fix)


def _for_header(finding: Finding, lookup: Lookup, has_msvc: bool) -> Finding:
    folder = lookup.places[0]
    setting = f"env.CL = '/I\"{folder}\"'" if has_msvc else f'env.CPATH = "{folder}"'
    return _as(
        "header-not-found",
        finding,
        f"{lookup.name} is in {folder}. Add that folder to the include path, as with {setting}.",
    )


def with_run_knowledge(diagnosis: Diagnosis, known: RunKnowledge) -> Finding | None:
    finding, error = next(iter(diagnosis.findings), None), diagnosis.first_error
    if known.limit and error and (not finding or finding.cause in _AS_IF_ON_LINUX):
        cause = causes()["mingw-from-linux"]
        return Finding(
            cause.id, error.line, error.line_number, f"{cause.explanation} Here, {known.limit}.", cause.fix, False
        )
    if not finding:
        return None
    for lookup in (lookup for lookup in known.lookups if lookup.places and lookup.name in finding.line):
        if lookup.kind == "symbol" and finding.cause in _ABOUT_SYMBOLS:
            return _for_symbol(finding, lookup, known.has_msvc)
        if lookup.kind == "header" and finding.cause in _ABOUT_HEADERS:
            return _for_header(finding, lookup, known.has_msvc)
    return finding
