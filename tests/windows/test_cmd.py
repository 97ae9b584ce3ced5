"""What passes through the real cmd.exe."""

import json
import subprocess
import sys

import pytest

from tests.support.windows import not_in_wine
from winchain.agent.runner import msvc, processes
from winchain.agent.runner.environment import Shell
from winchain.errors import Refusal

pytestmark = pytest.mark.windows
DUMP = f'@"{sys.executable}" -c "import json, os; print(json.dumps(dict(os.environ)))"'


def batch(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    return path


@pytest.mark.parametrize("folder", ["Program Files (x86)", "R&D", "工具 ü", "a!b!", "a;b,c=d"])
def test_activation_scripts_are_called_in_order_from_any_folder(tmp_path, folder):
    first = batch(tmp_path / folder / "vcvarsall.bat", '@set "HERE=%~dp0"', '@set "GIVEN=%*"', "@echo a banner")
    second = batch(tmp_path / folder / "vars.bat", '@set "BOTH=%GIVEN% and [%1]"')
    env = msvc._call(Shell({}), [(first, "x64 10.0.26100.0 -vcvars_ver=14.42"), (second, "")], tmp_path / "a cache")
    assert env["HERE"] == f"{first.parent}\\"
    assert env["BOTH"] == "x64 10.0.26100.0 -vcvars_ver=14.42 and []"
    assert not [name for name in env if name.startswith("WINCHAIN")]


@pytest.mark.parametrize("ending", ["@exit /b 3", "@echo [ERROR:vcvars.bat] no such toolset"])
def test_a_failing_activation_script_is_reported(tmp_path, ending):
    with pytest.raises(Refusal, match="its last words"):
        msvc._call(Shell({}), [(batch(tmp_path / "a.bat", "@echo its last words", ending), "")], tmp_path)


@pytest.mark.parametrize(
    "value",
    ["a b 'c' \"d\" %PATH% ^&|<>() !x! \\", pytest.param("中文 ü", marks=not_in_wine("its cmd.exe ignores chcp"))],
)
def test_env_for_cmd_sets_any_text_and_a_second_use_adds_nothing(user, value):
    user.with_python(project=f"env.MINE = {json.dumps(value)}").winchain("env", "app")
    lines = user.winchain("env", "app", "--shell", "cmd").out.splitlines()
    batch(user.root / "activate.bat", *lines)
    batch(user.root / "use.bat", "@call .\\activate.bat", DUMP, "@call .\\activate.bat", DUMP)
    first, second = map(
        json.loads, subprocess.check_output(["cmd", "/d", "/c", ".\\use.bat"], cwd=user.root).splitlines()
    )
    assert first["MINE"] == value
    assert first["PATH"] == second["PATH"]
    assert "\\tools\\python-3.12" in first["PATH"].split(";")[0]


def test_a_batch_file_as_a_step_gets_its_arguments_and_its_exit_code(tmp_path):
    batch(tmp_path / "my tools (x86)/tool.bat", "@echo [%~1] [%~2]", "@exit /b 7")
    env = Shell({}).env | {"PATH": str(tmp_path / "my tools (x86)")}
    assert processes.output(["tool", "two words", "plain"], env) == (7, "[two words] [plain]")


def test_shell_opens_a_prompt_with_the_environment(user):
    user.scripted(project='env.MINE = "active"')
    assert "[active]" in user.winchain("shell", "app", typed="echo [%MINE%] & exit 3\n", code=3).out
