"""A folder with everything that a lock names, laid out for WINCHAIN_MIRROR."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from winchain import store
from winchain.config.pins import File
from winchain.errors import Failed, Unreachable, WinchainError, first_to_answer
from winchain.files.disk import replacing
from winchain.files.manifests import sha256_of
from winchain.store import git
from winchain.store.tools import ToolInstall


@dataclass
class Mirror:
    """Fills the folder of a mirror. With `verify`, it only checks what is there."""

    folder: Path
    offline: bool
    verify: bool
    held: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def _inside(self, name: str) -> Path:
        """Return a name's path in the mirror.

        It is unquoted, because a web server and a file address both read %20 as a space.
        """
        if ".." in PureWindowsPath(name := unquote(name)).parts:
            raise Failed(f"{name} would lead out of the mirror.", "Correct its address.")
        return self.folder / name

    def _has(self, file: File) -> bool:
        path = self._inside(store.downloads.mirror_path(file))
        return path.is_file() and sha256_of(path) == file.sha256

    def add_files(self, files: Iterable[File]) -> None:
        wanted = {store.downloads.mirror_path(file): file for file in files}
        absent = {name: file for name, file in wanted.items() if not self._has(file)}
        if absent and not self.verify:
            with suppress(WinchainError):  # several at a time. Below, one lost file does not keep the others out
                store.downloads.fetch(list(absent.values()), self.offline)
        for name, file in wanted.items():
            try:
                if name in absent and not self.verify:
                    with replacing(self._inside(name)) as draft:
                        shutil.copyfile(store.downloads.fetch([file], self.offline)[0], draft)
                if name in absent and not self._has(file):
                    raise Failed(f"{name} is missing or damaged")
                self.held.append(name)
            except WinchainError as error:
                self.missing.append(error.cause)

    def add_repository(self, address: str, commit: str) -> None:
        """Copy a repository with its history and its submodules, in a form that any plain web server can serve."""
        try:
            bare = self._inside(name := store.network.mirror_path(address))
            if not self._has_commit(bare, commit):
                self._fetch(address, commit, bare)
            self.held.append(f"{name} at {commit[:12]}")
            for _, url, pinned in self._submodules(address, commit, bare):
                if url.startswith("http"):
                    self.add_repository(url, pinned)
                else:
                    self.missing.append(f"{url}, a submodule of {address}, is no http address")
        except WinchainError as error:
            self.missing.append(f"{address} at {commit[:12]}: {error.cause}")

    def _has_commit(self, bare: Path, commit: str) -> bool:
        try:
            return bare.is_dir() and not git.run(f"--git-dir={bare}", "rev-list", "--objects", "--quiet", commit)
        except Unreachable:
            return False

    def _fetch(self, address: str, commit: str, bare: Path) -> None:
        fetch = (f"--git-dir={bare}", "fetch", "--quiet", "--no-write-fetch-head", "--")

        def ask(request: tuple[str, str]) -> str:
            git.remove_locks(bare)
            git.run("init", "--quiet", "--bare", str(bare))
            git.run(*fetch, *request)
            git.run(f"--git-dir={bare}", "update-ref", f"refs/heads/at-{commit}", commit)
            return request[0]

        requests = product(
            [] if self.verify else git.addresses(address, self.offline), (commit, "+refs/*:refs/upstream/*")
        )
        source = first_to_answer(requests, ask, Unreachable("it is not in the mirror"))
        git.run(*fetch, source, "+refs/tags/*:refs/tags/*", "+refs/heads/*:refs/heads/*")  # Paddle checks them out
        git.run(f"--git-dir={bare}", "update-server-info")

    def _submodules(self, address: str, commit: str, bare: Path) -> list[tuple[str, str, str]]:
        """Return a commit's submodules, without checking out the whole tree."""
        if not git.run(f"--git-dir={bare}", "ls-tree", commit, ".gitmodules"):
            return []
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            git.run("clone", "--quiet", "--shared", "--no-checkout", str(bare), folder)
            git.run("-C", folder, "config", "remote.origin.url", address)
            git.run("-C", folder, "read-tree", commit)
            git.run("-C", folder, "checkout-index", ".gitmodules")
            return git.submodules(Path(folder))

    def add_layout(self, install: ToolInstall) -> None:
        """Have Visual Studio's installer make its offline layout.

        https://learn.microsoft.com/visualstudio/install/create-a-network-installation-of-visual-studio
        """
        bootstrapper, components, name = install.files[0], install.layout, install.folder
        program, layout = self._inside(store.downloads.mirror_path(bootstrapper)), self.folder / "layouts" / name
        install.check_length(str(layout.absolute()), "Put the mirror into a folder with a shorter path.")
        adding = ["--lang", "en-US", *(word for component in components for word in ("--add", component))]
        argv = [str(program), "--layout", str(layout), *(["--verify"] if self.verify else adding), "--quiet", "--wait"]
        if not self._has(bootstrapper) or (code := subprocess.call(argv)):
            self.missing.append(f"the layout {name}" + (f": exit code {code}" if self._has(bootstrapper) else ""))
        else:
            self.held.append(f"layouts/{name}")
