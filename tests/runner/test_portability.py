import subprocess

from tests.support import tools
from winchain.targets import shipping


def test_the_shipped_runner_needs_only_the_standard_library_of_python_3_9(tmp_path):
    name, content = shipping.runner()
    (tmp_path / name).write_bytes(content)
    prefix = tools.conda("python 3.9.*")
    python = next(path for path in (prefix / "python.exe", prefix / "bin/python") if path.exists())
    code = f"""
import importlib, pkgutil, sys
sys.path.insert(0, {name!r})
import runner
for module in pkgutil.iter_modules(runner.__path__):
    if module.name != "win32" or sys.platform == "win32":
        print(importlib.import_module("runner." + module.name).__name__)
"""
    loaded = subprocess.check_output([python, "-I", "-S", "-c", code], cwd=tmp_path, text=True)
    assert {"runner.execute", "runner.remote", "runner.msvc"} < set(loaded.split())
