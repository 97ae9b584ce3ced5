"""Repairs a wheel that was just built, so that it works on another machine."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from winchain.agent import BadResult
from winchain.agent.finishing import builder_paths, elf, pe, runtimes, symbols
from winchain.agent.finishing.wheel_files import UnpackedWheel
from winchain.agent.runner import processes
from winchain.agent.runner.context import RunContext
from winchain.files.disk import remove
from winchain.files.manifests import sha256_of
from winchain.plan import NO_BINARY, PADDING
from winchain.plan.actions import FinishWheels

_BINARY_STARTS = (b"\x7fELF", b"MZ", b"!<arch>")
_LINUX_SUFFIX = re.compile(r"(\.cpython-[\w-]+|\.abi3t?)?\.(so|pyd)$")
_WITH_PYTHON = ("vcruntime140.dll", "vcruntime140_1.dll")
_WITH_LINUX = ("libgcc_s.so.1",)
# Two copies of it in one process crash, and a renamed one would load beside the one that other libraries use.
_NEVER_RENAMED = "libstdc++.so.6"


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(magic)) == magic


def _require_binary(wheel: UnpackedWheel) -> None:
    """Refuse a platform wheel without a binary. Some projects go on when their extension does not compile."""
    is_pure = wheel.name.endswith("-any.whl")
    if not is_pure and not any(_starts_with(path, magic) for path in wheel.files() for magic in _BINARY_STARTS):
        raise BadResult(
            f"made {wheel.name}, which is for one platform and holds no binary. Most likely an extension did not compile.\n"
            f'Its log says why. To accept that, add to the project: waive = {{ {NO_BINARY} = "your reason" }}'
        )


class Repair:
    def __init__(self, context: RunContext, finish: FinishWheels, log: Callable[[bytes], object]) -> None:
        self.context, self.shell, self.settings, self.log = context, context.shell, finish, log
        self.available, self.bundles = context.plan.environment.runtimes, finish.bundling
        self.scratch = context.path("@{work}/repair")

    def finish(self, built: Path, symbols_folder: Path) -> None:
        """Put the wheel into the results, and its symbols into that folder."""
        remove(self.scratch)
        wheel, system = UnpackedWheel(built, self.scratch / "w"), self.settings.system
        own = wheel.files()
        if NO_BINARY not in self.context.plan.waived:
            _require_binary(wheel)
        if system == "linux":
            self._relocate(wheel)
        builder_paths.check(own, wheel.folder, self.context)
        symbols.collect(own, self.context.tree_folders(), symbols_folder)
        if system not in ("linux", "windows"):
            _rename_for_windows(wheel, system)
        if self.settings.splits_symbols:
            self._split_symbols(wheel, symbols_folder)
        if self.settings.library_folder:
            self._add_beside(wheel, wheel.folder / self.settings.library_folder)
        elif system != "linux":
            wheel = self._delvewheel(wheel)
        wheel.pack(self.context.out / "wheels", self.shell)
        remove(self.scratch)

    def _split_symbols(self, wheel: UnpackedWheel, folder: Path) -> None:
        """Move GCC's debug information out of the wheel's binaries. delvewheel would otherwise drop it."""
        for path in wheel.files():
            if symbols.has_dwarf(path):
                debug = folder / f"{path.relative_to(wheel.folder)}.debug"
                debug.parent.mkdir(parents=True, exist_ok=True)
                for words in symbols.splitting(path, debug):
                    self._run("@{binutils}/objcopy@{exe}", *words)

    def _lacking(self, binaries: list[Path]) -> dict[str, runtimes.Library]:
        """Return the toolchain's DLLs that the wheel needs and does not have."""
        there = {*_WITH_PYTHON, *(path.name.lower() for path in binaries)}
        libraries = runtimes.chosen(runtimes.offered(self.shell, self.available), self.bundles)
        absent = {name: library for name, library in libraries.items() if name not in there}
        return runtimes.needed_by(binaries, absent, pe.imports)

    def _add_beside(self, wheel: UnpackedWheel, folder: Path) -> None:
        needed = self._lacking([path for path in wheel.files() if path.suffix.lower() in pe.SUFFIXES])
        for library in needed.values():
            runtimes.copy(self.shell, library, folder / library.path.name)
        wheel.add_licences(runtimes.licences(self.shell, needed.values()))
        self.log(f"Added {', '.join(sorted(needed))}\n".encode() if needed else b"")

    def _run(self, *argv: str, env: dict[str, str] | None = None) -> str:
        code, text = processes.output(self.shell.argv(argv), self.shell.with_variables(env or {}))
        if code != 0:
            self.log(text.encode(errors="replace"))
            raise BadResult(
                "could not put its libraries into the wheel.\nTo do without them, set the option bundle = false"
            )
        return text

    def _delvewheel(self, wheel: UnpackedWheel) -> UnpackedWheel:
        """Return the wheel with the toolchain's DLLs in it.

        Other DLLs, such as PyTorch's, are left to a requirement or to the audit.
        """
        binaries = [path for path in wheel.files() if path.suffix.lower() in pe.SUFFIXES]
        there = {*_WITH_PYTHON, *(path.name.lower() for path in binaries)}
        needed = self._lacking(binaries)
        if not needed:
            return wheel
        folder = self.scratch / "dlls"
        folder.mkdir()
        copies = [runtimes.copy(self.shell, library, folder / library.path.name) for library in needed.values()]
        imported = {name for path in (*binaries, *copies) for name in pe.imports(path)}
        wheel.add_licences(runtimes.licences(self.shell, needed.values()))
        lists = {
            "--exclude": imported - set(needed) - there,
            "--include": set(needed) - imported,
            "--no-mangle": {
                name for name, library in needed.items() if library.runtime.loads
            },  # they find each other by name
        }
        flags = [word for flag, names in lists.items() if names for word in (flag, os.pathsep.join(sorted(names)))]
        flags += ["--ignore-existing", "--with-mangle", "--analyze-existing", "--analyze-existing-exes"]
        env = {"PYTHONPATH": "@{repair-tool}", "PYTHONDONTWRITEBYTECODE": "1"}
        strip = self.shell.places.get("binutils")
        if strip:  # a DLL with a symbol table has no room for a longer name
            flags, env["PATH"] = [*flags, "--strip"], os.pathsep.join([strip, self.shell.env["PATH"]])
        flags += ["--add-path", str(folder), "-w", str(self.scratch / "done")]
        self._run(
            "python",
            "-m",
            "delvewheel",
            "repair",
            *flags,
            str(wheel.pack(self.scratch / "packed", self.shell)),
            env=env,
        )
        self.log(f"delvewheel added {', '.join(sorted(needed))}\n".encode())
        repaired = UnpackedWheel(next((self.scratch / "done").iterdir()), self.scratch / "r")
        note = repaired.info / "DELVEWHEEL"  # its second line is the command, with this machine's folders
        note.write_bytes(note.read_bytes().splitlines()[0] + b"\n")
        return repaired

    def _relocate(self, wheel: UnpackedWheel) -> None:
        """Copy the toolchain's libraries into a Linux wheel, under unique names as auditwheel does, and correct the search paths."""
        patchelf, binaries = elf.Patchelf(self.shell), list(filter(elf.is_binary, wheel.files()))
        there = {*_WITH_LINUX, *(path.name for path in binaries)}
        libraries = runtimes.chosen(runtimes.offered(self.shell, self.available, "*.so*"), self.bundles)
        folder = wheel.folder / f"{wheel.name.partition('-')[0]}.libs"
        ours = [PADDING, self.shell.places["tools"], self.shell.places["work"], *builder_paths.folders(self.shell)]
        copied: dict[str, Path] = {}
        for binary in binaries:
            old = patchelf.search_path(binary)
            kept = [entry for entry in old if not any(map(Path(entry).is_relative_to, ours))]
            needed = [name for name in patchelf.needed(binary) if name in libraries.keys() - there]
            for name in needed:
                if name not in copied:
                    folder.mkdir(exist_ok=True)
                    mark = "" if name == _NEVER_RENAMED else f"-{sha256_of(libraries[name].path)[:8]}"
                    copied[name] = folder / name.replace(".so", f"{mark}.so", 1)
                    binaries.append(runtimes.copy(self.shell, libraries[name], copied[name]))
                    patchelf.change(copied[name], "--set-soname", copied[name].name)
                patchelf.change(binary, "--replace-needed", name, copied[name].name)
            if needed:
                installed = re.sub(r"^[^/]+\.data/(plat|pure)lib/", "", binary.relative_to(wheel.folder).as_posix())
                kept.append(f"$ORIGIN/{os.path.relpath(folder, (wheel.folder / installed).parent)}")
            if kept != old:
                patchelf.set_search_path(binary, kept)
        wheel.add_licences(runtimes.licences(self.shell, (libraries[name] for name in copied)))
        self.log(f"Added {', '.join(copied)}\n".encode() if copied else b"")


def _rename_for_windows(wheel: UnpackedWheel, abi: str) -> None:
    """Give the wheel and its modules their names for Windows. The back end ran under Linux, and named them for that."""
    wheel.set_platform("win_amd64")
    for path in wheel.files():
        if path.suffix == ".so" and _starts_with(path, b"\x7fELF"):
            fix = "Make the project use the compiler in CC and CXX, or build on Windows"
            raise BadResult(f"built {path.name} for Linux.\n{fix}")
        found = _LINUX_SUFFIX.search(path.name)
        if found and _starts_with(path, b"MZ"):
            suffix = f".{abi}-win_amd64.pyd" if ".cpython-" in found[0] else ".pyd"
            path = path.rename(path.with_name(path.name[: found.start()] + suffix))
        if path.suffix == ".pyd" and "-abi3-" in wheel.name:  # python3.dll leads to whichever Python loads the module
            own = f"python{abi[2:]}.dll".encode()
            path.write_bytes(path.read_bytes().replace(own + b"\0", b"python3.dll".ljust(len(own) + 1, b"\0")))
