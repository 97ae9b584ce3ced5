"""The rules on runtime libraries that cannot share a process."""

from collections.abc import Iterator

from winchain.checks.audit import known
from winchain.checks.audit.binaries import Binary
from winchain.checks.audit.findings import AuditFinding, Expected
from winchain.checks.audit.graph import Graph
from winchain.config.versions import within

# These come from one code base, and stop with "OMP: Error #15" when they find a second copy in the process.
_EXCLUSIVE = {"libiomp5", "libomp"}
# From this toolset on, std::mutex needs a runtime that is as new: https://github.com/microsoft/STL/issues/4730
_NEW_MUTEX = ">=14.40"


def openmp_mixed(graph: Graph, _: Expected) -> Iterator[AuditFinding]:
    for runtimes in graph.mixtures(known.openmp_family):
        ways = "; ".join(f"{family} by {way.chain}" for family, way in sorted(runtimes.items()))
        message = f"One process loads {len(runtimes)} OpenMP runtimes: {ways}."
        if runtimes.keys() >= _EXCLUSIVE:
            yield AuditFinding("openmp-mixed", "error", f"{message} That stops with OMP: Error #15. Keep one of them.")
        elif len({way.importer.package for way in runtimes.values()}) == 1:
            fix = "That gives wrong numbers. Link sequential libraries, or build all with one runtime."
            yield AuditFinding("openmp-mixed", "error", f"{message} {fix}")
        else:
            yield AuditFinding(
                "openmp-mixed", "warning", f"{message} Their threads compete if both packages work at once."
            )


def openmp_duplicate(graph: Graph, _: Expected) -> Iterator[AuditFinding]:
    used = [binary for binary in graph.binaries if binary in graph.imported]
    for family in sorted(_EXCLUSIVE):
        copies = {copy.package: copy.path for copy in used if known.openmp_family(copy.name) == family}
        copies.pop(None, None)
        if len(copies) > 1:
            message = f"Several packages bring their own {family}: {', '.join(copies.values())}."
            fix = "A program that uses two of them stops with OMP: Error #15. Keep one copy, or use two processes."
            yield AuditFinding("openmp-duplicate", "error", f"{message} {fix}")


def _needs_new_mutex(binary: Binary) -> bool:
    symbols = {
        symbol for name, imported in binary.imports.items() if name.lower() == "msvcp140.dll" for symbol in imported
    }
    return within(binary.linker, _NEW_MUTEX) and b"_Mtx_lock" in symbols and b"_Mtx_init_in_situ" not in symbols


def vc_runtime_old(graph: Graph, _: Expected) -> Iterator[AuditFinding]:
    """Yield findings for an old msvcp140.dll.

    Windows loads one DLL of each name, so the first package to load it decides for all.
    """
    for old in (
        binary for binary in graph.binaries if binary.name == "msvcp140.dll" and not within(binary.linker, _NEW_MUTEX)
    ):
        sharing = (
            binary
            for binary in graph.binaries
            if (old.package and binary.package) or old in graph.edges[binary].values()
        )
        message = f"{old.path} is from toolset {old.linker}."
        fix = "Replace or remove it, or rename it as delvewheel does."
        victim = next((user for user in sharing if user.machine == old.machine and _needs_new_mutex(user)), None)
        if victim:
            crash = f"Once it is loaded, {victim.path} ({victim.linker}) crashes at its first std::mutex."
            yield AuditFinding("vc-runtime-old", "error", f"{message} {crash} {fix}")
        else:
            yield AuditFinding("vc-runtime-old", "warning", f"{message} It crashes code from 14.40 and newer. {fix}")


def crt_mixed(graph: Graph, expected: Expected) -> Iterator[AuditFinding]:
    for binary in () if expected.debug else graph.binaries:
        debug = [name for name in binary.imports if known.is_debug_runtime(name.lower())]
        if debug:
            message = f"{binary.path} imports the debug runtime {debug[0]}, which may not be shipped in a release."
            yield AuditFinding("crt-mixed", "error", message)
    for runtimes in graph.mixtures(known.c_runtime):
        ways = "; ".join(f"{runtime} by {way.chain}" for runtime, way in sorted(runtimes.items()))
        message = f"One process loads {len(runtimes)} C runtimes, whose heaps and files cannot be shared: {ways}."
        yield AuditFinding("crt-mixed", "warning", message)
