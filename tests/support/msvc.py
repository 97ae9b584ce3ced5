"""The real MSVC for tests, and packages in the shape of Microsoft's."""

import json
import subprocess
import zipfile
from functools import cache
from pathlib import Path
from urllib.parse import quote

import pytest
import tomlkit
from filelock import FileLock

from tests.support import tools
from tests.support.user import SHARED
from tests.support.web import sha256, zipped
from winchain.store import places

DOWNLOADS = "https://download.example.invalid"
NUGET = "https://api.nuget.org/v3-flatcontainer"
TOOLSET, KIT = "VC/Tools/MSVC/14.44.35207", "10.0.26100.0"
# The least that winchain takes for a whole toolchain.
TINY = {
    f"{TOOLSET}/bin/Hostx64/x64/cl.exe": "cl",
    f"{TOOLSET}/bin/Hostx64/x64/link.exe": "link",
    f"{TOOLSET}/bin/Hostx64/x64/vctip.exe": "telemetry",
    f"{TOOLSET}/bin/Hostx64/x64/1033/clui.dll": "messages",
    f"{TOOLSET}/include/vcruntime.h": "",
    f"{TOOLSET}/include/c++ notes.h": "",
    f"{TOOLSET}/lib/x64/msvcrt.lib": "",
    f"Windows Kits/10/Include/{KIT}/um/Windows.h": "",
    f"Windows Kits/10/Lib/{KIT}/um/x64/kernel32.Lib": "",
    f"Windows Kits/10/Lib/{KIT}/ucrt/x64/ucrt.lib": "",
    f"Windows Kits/10/bin/{KIT}/x64/rc.exe": "rc",
}


@cache
def real_tree():
    """MSVC 14.44 with its SDK, as the reference material unpacks it."""
    script = SHARED / "lab/get-msvc"
    if not script.is_file():
        pytest.skip("the reference material, which has the real MSVC, is not beside this checkout")
    folder = places.cache() / "tests" / "msvc"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        subprocess.run(["bash", script, folder], check=True)
    return folder


def write_tree(folder, files=TINY):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def _package_of(name):
    """Which package holds a file of a tree, and under which name."""
    if name.startswith("Windows Kits/10/Lib/"):
        return "microsoft.windows.sdk.cpp.x64", "c/" + name.split("/", 4)[4]
    if name.startswith("Windows Kits/10/"):
        return "microsoft.windows.sdk.cpp", "c/" + name.removeprefix("Windows Kits/10/")
    if "/1033/" in name:  # Microsoft's packages do not agree on this folder's case
        return "Tools.HostX64.TargetX64.Res.base", "Contents/" + name.replace("Hostx64", "HostX64")
    for part, package in (
        ("/Redist/", "CRT.Redist.X64.base"),
        ("/bin/", "Tools.HostX64.TargetX64.base"),
        ("/lib/x64/lib", "CRT.x64.Desktop.base"),
        ("/lib/", "CRT.x64.Store.base"),
    ):
        if part in name:
            return package, f"Contents/{name}"
    return "CRT.Headers.base", f"Contents/{name}"


def pack(tree, into):
    """Each package's path by its name. Like Microsoft's, they have files of their own, and percent-encoded names."""
    members = {name: [] for name in ("CRT.x64.Desktop.base", "CRT.Redist.X64.base")}
    for path in sorted(path for path in tree.rglob("*") if path.is_file()):
        package, name = _package_of(path.relative_to(tree).as_posix())
        members.setdefault(package, []).append((path, name))
    into.mkdir(parents=True, exist_ok=True)
    for package, files in members.items():
        with zipfile.ZipFile(into / package, "w") as archive:
            archive.writestr("[Content_Types].xml", "<Types/>")
            archive.writestr("manifest.json", "{}")
            for path, name in files:
                archive.write(path, quote(name))
    return {package: into / package for package in members}


class Microsoft:
    """Microsoft's manifests and NuGet, as a mirror on loopback has them."""

    def __init__(self, site):
        self.site = site
        self.packages = []
        self.addresses = {}
        self.publish_manifests()

    def publish(self, packed, version="14.44.35300", sdk="10.0.26100.9000", prefix="14.44.17.14"):
        for name, content in packed.items():
            content = content.read_bytes() if isinstance(content, Path) else content
            if name.startswith("microsoft.windows.sdk"):
                url = f"{NUGET}/{name}/{sdk}/{name}.{sdk}.nupkg"
                self.site.mirror(
                    f"{NUGET}/{name}/index.json", json.dumps({"versions": [sdk, f"{sdk}1-preview"]}).encode()
                )
            else:
                url = self._vsix(f"Microsoft.VC.{prefix}.{name}", version, content)
            self.site.mirror(url, content)
            self.addresses[name] = url
        self.publish_manifests()

    def _vsix(self, identifier, version, content):
        url = f"{DOWNLOADS}/{sha256(content)}/{identifier}.vsix"
        package = {"id": identifier, "version": version, "type": "Vsix"}
        payload = {"fileName": f"{identifier}.vsix", "sha256": sha256(content).upper(), "size": 1, "url": url}
        if ".Res." in identifier:
            other = {**payload, "sha256": sha256(zipped({"ja": "ja"})), "url": f"{DOWNLOADS}/ja.vsix"}
            self.packages.append(package | {"language": "en-US", "payloads": [payload]})
            self.packages.append(package | {"language": "ja-JP", "payloads": [other]})
        else:
            self.packages.append(package | {"payloads": [payload]})
        return url

    def publish_manifests(self):
        for channel, packages in (("17/release", self.packages), ("18/stable", [])):
            url = f"{DOWNLOADS}/{channel}/VisualStudio.vsman"
            manifest = {"type": "Manifest", "payloads": [{"url": url, "sha256": "0" * 64}]}
            items = {"channelItems": [manifest, {"type": "Bootstrapper"}]}
            self.site.mirror(f"https://aka.ms/vs/{channel}/channel", json.dumps(items).encode())
            self.site.mirror(url, json.dumps({"packages": packages}).encode())


def toolchain(name="t"):
    """The lines of a toolchain with the real MSVC, to which more can be added."""
    return (
        f"[toolchain.{name}]\nmsvc = {{ folder = '{real_tree()}' }}\n"
        'wine = "10.*"\npython = "3.12.*"\ncmake = "4.*"\nninja = "1.*"\n'
    )


def init(user, *words):
    """`winchain init`, and then the real MSVC in place of Microsoft's packages, if it chose those."""
    user.env |= {"WINCHAIN_ACCEPT_LICENSES": "msvc,cuda", "WINCHAIN_WINE": ""}
    said = user.winchain("init", "--offline", *words).out
    use_real_tree(user)
    return said


def use_real_tree(user):
    if '\nmsvc = "14.44.*"' in user.text:
        user.edit('\nmsvc = "14.44.*"', f"\nmsvc = {{ folder = '{real_tree()}' }}")
        user.lock()


def pin_sccache_for_windows(file):
    """Replaces the locked sccache, which is on GitHub, with the program in the package index's wheel."""
    version = "0.16.0"
    with zipfile.ZipFile(tools.windows_wheel(f"sccache=={version}")) as wheel:
        program = wheel.read(f"sccache-{version}.data/scripts/sccache.exe")
    packed = file.with_name("sccache.zip")
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(zipfile.ZipInfo("sccache/sccache.exe"), program)
    document = tomlkit.parse(file.read_text("utf-8"))
    pin = document["lock"]["toolchain"]["t"]["sccache"]
    pin["version"] = version
    pin["files"][0].update(url=packed.as_uri(), sha256=sha256(packed.read_bytes()))
    file.write_text(tomlkit.dumps(document), "utf-8")
