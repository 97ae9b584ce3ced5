"""The audit's rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from winchain.checks.audit import known, runtimes
from winchain.checks.audit.binaries import Binary, Unreadable
from winchain.checks.audit.findings import AuditFinding, Expected
from winchain.checks.audit.graph import Graph


def _unreadable(graph: Graph, _: Expected) -> Iterator[AuditFinding]:
    return (AuditFinding("unreadable", "error", f"{file.message} {file.fix}") for file in graph.unreadable)


def _why_optional(graph: Graph, importer: Binary, name: str) -> str:
    """Return why the program may work without this DLL, or nothing."""
    if name in importer.delayed:
        return "It is loaded only when it is first called."
    if importer in graph.optional:
        return "Only a plug-in needs it."
    package = importer.package
    if not package:
        return ""
    audited = {binary.package.name for binary in graph.binaries if binary.package}
    absent = [companion for companion in package.companions(name.lower()) if companion not in audited]
    if absent:
        return f"It may come from {absent[0]}. Audit both packages together."
    if known.is_vendors_runtime(name.lower()):
        modules = [binary for binary in graph.binaries if binary.package == package and binary.name.endswith(".pyd")]
        needers = [module for module in modules if any(name in each.imports for each in graph.loaded_by([module]))]
        if 0 < len(needers) * 4 < len(modules):
            return "It is a vendor's runtime, and most of the package's modules load without it."
    return ""


def _dll_missing(graph: Graph, expected: Expected) -> Iterator[AuditFinding]:
    needers = defaultdict(list)
    for binary, edges in graph.edges.items():
        for name in (name for name, target in edges.items() if not target and not known.is_available(name.lower())):
            if not (binary.package and known.comes_with(name.lower(), binary.package.requires)):
                key = (name.lower(), _why_optional(graph, binary, name), name in binary.delayed, bool(binary.package))
                needers[key].append(binary.path)
    for (name, excuse, delayed, in_wheel), paths in needers.items():
        who = paths[0] + (f" and {len(paths) - 1} more" if paths[1:] else "")
        parts = [part for part in known.components_with(name) if part in expected.components]
        parts += [expected.supplied[name]] if name in expected.supplied else []
        if parts and in_wheel:
            message = f"{who} imports {name} from the toolchain's {parts[0]}. Put it in the wheel, or in a requirement."
            yield AuditFinding("dll-missing", "warning" if delayed else "error", message)
        elif parts:
            message = f"{who} imports {name} from the toolchain's {parts[0]}. Ship it too."
            yield AuditFinding("dll-missing", "warning", message)
        else:
            message = f"{who} imports {name}, which is neither here nor part of Windows. {excuse}".rstrip()
            yield AuditFinding("dll-missing", "warning" if excuse else "error", message)


def _is_bound(graph: Graph, importer: Binary, target: Binary) -> bool:
    """Return whether the importer has to load this very file. It may never meet a DLL of an unrelated package."""
    ours, theirs = importer.package, target.package
    related = not ours or not theirs or ours == theirs or theirs.name in ours.requires
    return related and importer not in graph.optional


def _symbol_missing(graph: Graph, _: Expected) -> Iterator[AuditFinding]:
    for binary, edges in graph.edges.items():
        for name, target in edges.items():
            if target and (missing := binary.imports[name] - target.exports):
                names = sorted(
                    symbol.decode("latin-1") if isinstance(symbol, bytes) else f"#{symbol}" for symbol in missing
                )
                listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
                message = f"{binary.path} imports {listed}, which {target.path} does not export."
                certain = name not in binary.delayed and _is_bound(graph, binary, target)
                yield AuditFinding("symbol-missing", "error" if certain else "warning", message)


def _arch_mismatch(graph: Graph, expected: Expected) -> Iterator[AuditFinding]:
    for binary in (binary for binary in graph.binaries if binary.machine):
        wanted = expected.arch or (binary.package and binary.package.machine)
        if wanted not in (None, binary.machine):
            # Windows runs other machines' programs, and packages carry launchers and runtimes for several.
            harmless = (binary.package and binary.name.endswith(".exe")) or known.is_available(binary.name)
            yield AuditFinding(
                "arch-mismatch", "warning" if harmless else "error", f"{binary.path} is {binary.machine}, not {wanted}."
            )
        for target in graph.edges[binary].values():
            if target and target.machine not in (None, binary.machine) and _is_bound(graph, binary, target):
                message = f"{binary.path} is {binary.machine}, and imports {target.path}, which is {target.machine}."
                yield AuditFinding("arch-mismatch", "error", message)


def _drift(binary: Binary, expected: Expected) -> str | None:
    linker = expected.linker
    if not linker:
        return None
    if (binary.linker_build is not None) != linker.is_microsofts or (
        linker.versions and binary.linker not in linker.versions
    ):
        return f"was linked by version {binary.linker}, and the lock says {linker.title}"
    if expected.compiler_build not in (None, binary.linker_build):
        return f"was linked by build {binary.linker_build}, and the locked compiler is {expected.compiler_build}"
    if binary.compiler_builds and not binary.compiler and not expected.other_compiler:
        builds = ", ".join(map(str, sorted(binary.compiler_builds)))
        return f"holds code only from compiler builds {builds}, and {linker.title} is {binary.linker_build}"
    return None


def _toolchain_drift(graph: Graph, expected: Expected) -> Iterator[AuditFinding]:
    made = {name.lower().partition(".")[0] for name in expected.made}
    bundled = []
    for binary in graph.binaries:
        if binary.machine and (difference := _drift(binary, expected)):
            ours = binary.name.partition(".")[0] in made if made else not binary.signed
            if ours and not known.is_third_party(binary.path) and (made or binary.name not in expected.supplied):
                yield AuditFinding("toolchain-drift", "error", f"{binary.path} {difference}.")
            else:
                bundled.append(f"{binary.name} ({binary.linker})")
    if bundled:
        yield AuditFinding("toolchain-drift", "info", f"Bundled, and linked by others: {', '.join(bundled)}.")


RULES = {
    "unreadable": _unreadable,
    "openmp-mixed": runtimes.openmp_mixed,
    "openmp-duplicate": runtimes.openmp_duplicate,
    "vc-runtime-old": runtimes.vc_runtime_old,
    "toolchain-drift": _toolchain_drift,
    "dll-missing": _dll_missing,
    "symbol-missing": _symbol_missing,
    "crt-mixed": runtimes.crt_mixed,
    "arch-mismatch": _arch_mismatch,
}


def judge(binaries: Sequence[Binary | Unreadable], expected: Expected, waivers: Iterable[str]) -> list[AuditFinding]:
    """Return the findings of all rules.

    A waiver is a rule's name, or `rule:text` for its findings that mention the text.
    """
    graph, waived = Graph(binaries), [waiver.lower().partition(":") for waiver in waivers]

    def after_waivers(it: AuditFinding) -> AuditFinding:
        hit = any(rule == it.rule and text in it.message.lower() for rule, _, text in waived)
        return replace(it, severity="waived") if hit and it.severity != "info" else it

    return list(dict.fromkeys(after_waivers(finding) for rule in RULES.values() for finding in rule(graph, expected)))
