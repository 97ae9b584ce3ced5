"""install.ps1 under PowerShell 7, with downloads from loopback and installers that are scripts."""

import base64
import io
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

import winchain.targets.installing
from tests.support import tools
from tests.support.web import Site, sha256, zipped
from tests.support.windows import PYTHON, program
from winchain.components.component import Machines as Machine
from winchain.config.pins import File
from winchain.plan import Probe
from winchain.store.tools import ToolInstall
from winchain.targets.installing import descriptions
from winchain.targets.remote import with_powershell

pytestmark = pytest.mark.linux
FOLDER = Path(winchain.targets.installing.__file__).parent
AWKWARD = ("two words", 'a"b', "DIR=c d\\", "$x `y %z% 中", "")
PROBE = Probe("apl", "26.07", r"version (\S+)", file="@{apl}/v*.txt")


@pytest.fixture
def install(tmp_path, site):
    root = tmp_path / "a [root]"
    root.mkdir()

    def run(content, name="setup.exe", digest=None, env=None, flags=(), **settings):
        site.pages.setdefault(f"/{name}", content)
        file = File(url=f"{site.url}/{name}", sha256=digest or sha256(content))
        wanted = ToolInstall("apl", "26.07", files=(file,), probes=(PROBE,), **{"kind": "installer"} | settings)
        (root / "apl.json").write_text(descriptions.of_install(wanted, {}, Machine("win-64")))
        argv = descriptions.command(
            "pwsh", FOLDER / "install.ps1", root / "apl.json", "-Root", root, "-RetrySeconds", "0"
        )
        done = subprocess.run([*argv, *flags], env=tools.powershell() | (env or {}), capture_output=True, text=True)
        done.folder = root / "tools" / wanted.folder
        done.marked = (done.folder / ".winchain-installed").exists()
        assert not list(root.glob("downloads/*")), "the installer was left behind"
        return done

    return run


def installer(tmp_path, codes, version="26.07"):
    """Ends with each of `codes` in turn."""
    return f"""#!{PYTHON}
import json, os, sys
runs = open({str(tmp_path / "runs")!r}, "a+")
print(json.dumps(sys.argv[2:]), file=runs)
runs.seek(0)
os.makedirs(sys.argv[1], exist_ok=True)
open(sys.argv[1] + "/v.txt", "w").write("version {version}")
open(os.environ["TEMP"] + "/setup.log", "w").write("the package is broken")
sys.exit({codes}[len(runs.readlines()) - 1])
""".encode()


@pytest.mark.parametrize(
    ("codes", "version", "exit_code", "said"),
    [
        ([0], "26.07", 0, "Installing apl"),
        ([3010], "26.07", 10, "needs a restart"),
        ([1618, 1618, 0], "26.07", 0, "Another installation is under way (exit code 1618)"),
        ([5008, 0], "26.07", 0, "Installing apl"),
        ([740], "26.07", 1, "needs an administrator"),
        ([5], "26.07", 1, "the package is broken"),
        ([0], "26.071", 1, "apl is 26.071, and the lock says 26.07"),
    ],
)
def test_an_installers_exit_code_and_version_are_judged(install, tmp_path, codes, version, exit_code, said):
    done = install(installer(tmp_path, codes, version), arguments=("@{apl}", *AWKWARD), logs=("@{temp}/*.log",))
    assert (done.returncode, done.marked) == (exit_code, exit_code != 1), done.stdout + done.stderr
    assert said in done.stdout
    assert (tmp_path / "runs").read_text().splitlines() == [json.dumps(AWKWARD)] * len(codes)


def test_a_wrong_hash_runs_nothing(install, tmp_path):
    done = install(installer(tmp_path, [0]), digest=sha256(b"other"), arguments=("@{apl}",))
    assert done.returncode == 1
    assert "Nothing was installed" in done.stdout
    assert not (tmp_path / "runs").exists()


def test_an_image_needs_the_licence_and_no_restart(install, tmp_path):
    settings = {"content": installer(tmp_path, [3010]), "flags": ["-Image"], "arguments": ("@{apl}",)}
    assert "ACCEPT_LICENSES=yes" in install(**settings).stdout
    assert install(**settings, env={"ACCEPT_LICENSES": "yes"}).returncode == 0


def test_an_msi_goes_to_msiexec(install, tmp_path):
    program(
        tmp_path / "bin/msiexec",
        "import os, sys; assert sys.argv[1] == '/i'; os.execv(sys.argv[2], sys.argv[2:])",
    )
    env = {"PATH": f"{tmp_path / 'bin'}:{tools.powershell()['PATH']}"}
    assert install(installer(tmp_path, [0]), "a.msi", env=env, arguments=("@{apl}",)).marked


def test_archives_are_unpacked_inside_their_folder(install):
    settings = {"kind": "archives", "renames": (("^[^/]+/", ""),)}
    assert install(zipped({"top/v.txt": "version 26.07"}), "a.zip", **settings).marked
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        member = tarfile.TarInfo("top/v.txt")
        member.size = 13
        tar.addfile(member, io.BytesIO(b"version 26.07"))
    assert install(packed.getvalue(), "a.tar.gz", **settings).marked
    done = install(zipped({"top/../out.txt": ""}), "b.zip", **settings)
    assert "leads out of its folder" in done.stdout
    assert not (done.folder.parent / "out.txt").exists()


def test_a_mirror_arrives_in_a_proxy_argument_and_is_reached_through_the_proxy(install, site):
    content = zipped({"v.txt": "version 26.07"})
    with Site().running() as proxy:
        proxy.pages[f"/m/127.0.0.1_{site.server_port}/a.zip"] = content
        hidden = json.dumps({"WINCHAIN_MIRROR": f"{site.url}/m", "WINCHAIN_OFFLINE": "1"})
        env = {"FTP_PROXY": "winchain:" + base64.b64encode(hidden.encode()).decode(), "http_proxy": proxy.url}
        assert install(content, "a.zip", env=env, kind="archives").marked
    assert site.seen == []


# What Windows PowerShell 5.1 has, of all that the scripts may use.
COMMANDS = """
    Add-Type ConvertFrom-Json Copy-Item ConvertTo-Json ForEach-Object Get-ChildItem Get-CimInstance Get-Command Get-Content
    Get-ExecutionPolicy Get-FileHash Get-Item Get-ItemProperty Get-Location Get-Process Move-Item New-Object Out-Null
    Remove-Item Select-Object Set-Location Start-Sleep Test-Path Where-Object
"""
PARAMETERS = """
    AssemblyName CommandType Compress Depth Destination Directory ErrorAction Filter First Force Id List LiteralPath
    Milliseconds Name Path Recurse Seconds Skip Tail
"""
SURVEY = r"""
$errors = $null
$tree = [Management.Automation.Language.Parser]::ParseInput([Console]::In.ReadToEnd(), [ref]$null, [ref]$errors)
$nodes = $tree.FindAll({ $true }, $true)
$own = @($nodes | Where-Object { $_.GetType().Name -eq 'FunctionDefinitionAst' } | ForEach-Object { $_.Name })
$errors | ForEach-Object { "error:$_" }
foreach ($node in $nodes) {
    if ($node.GetType().Name -match 'Ternary|PipelineChain' -or $node.NullConditional -or $node.CleanBlock -or
        "$($node.Operator)" -like 'QuestionQuestion*' -or $node.Extent.Text -match '^\$Is(Windows|Linux)$') { "new:$node" }
    if ($node.GetType().Name -eq 'CommandAst' -and $node.GetCommandName() -and $node.GetCommandName() -notin $own) {
        $node.GetCommandName()
        $node.CommandElements | ForEach-Object { $_.ParameterName }
    }
}
"""


def test_the_scripts_use_only_what_powershell_5_has():
    def beyond(script):
        argv = ["pwsh", "-NoProfile", "-Command", SURVEY]
        found = subprocess.check_output(argv, input=script, env=tools.powershell(), text=True).splitlines()
        return set(found) - {*COMMANDS.split(), *PARAMETERS.split()}

    scripts = [path.read_text() for path in FOLDER.glob("*.ps1")]
    scripts += [
        with_powershell._RECEIVE,
        with_powershell._INSTALL,
        with_powershell._LOADER.replace("<input>", with_powershell._UPLOADED_INPUT.format("'a'")),
    ]
    assert beyond("\n".join(f"& {{\n{script}\n}}" for script in scripts)) == set()
    assert len(beyond("$a ?? 1; $a ? 1 : 2; Out-Null && Out-Null; ConvertFrom-Json -AsHashtable")) == 4
