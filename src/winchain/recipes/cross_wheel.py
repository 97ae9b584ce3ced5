"""A Windows wheel from Linux. The back end runs under this machine's Python, and compiles against Windows' one."""

from collections.abc import Sequence

from winchain.components.python import abi_version
from winchain.plan import Check, Step
from winchain.plan.actions import InstallPackages
from winchain.recipes import mingw_limits, venv
from winchain.recipes.helpers import WINDOWS_UV, uv
from winchain.recipes.recipe import Build
from winchain.store.tools import ToolInstall

_PYTHON = "@{windows-python}"
TEST_PYTHON = f"{venv.FOR_TESTS}/Scripts/python.exe"


def abi(build: Build[object]) -> str:
    return "cp" + abi_version(build.pins["python"]).replace(".", "")


def _numpy_headers(build: Build[object]) -> list[str]:
    """Return the headers of NumPy for Windows.

    Those for Linux give `long` 64 bits, and the wheel would compute wrong numbers.
    """
    for wheel in (helper for helper in helpers(build) if helper.name == "windows-numpy"):
        return [f"@{{windows-numpy}}/numpy/{'core' if wheel.version.startswith('1.') else '_core'}/include"]
    return []


def helpers(build: Build[object]) -> list[ToolInstall]:
    """Return the installs of the lock's Python and packages for Windows."""
    for name in ("python", "requirements"):
        if name in build.pins and not build.pins[name].files_for("win-64"):
            fix = 'Give the toolchain the platforms "linux-64" and "win-64", and run `winchain lock`.'
            raise build.refuse(f"a wheel for Windows needs {name} for Windows, which the lock lacks.", fix)
    python = build.pins["python"]
    # Packages for any system would be laid out for Linux, and venv brings its own pip.
    files = [file for file in python.files_for("win-64") if (file.channel or "").endswith("/win-64")]
    found = [ToolInstall("windows-python", python.version, "conda", tuple(files), for_windows=True)]
    pin = build.pins.get("requirements")
    if pin:
        wheels = pin.files_for("win-64")
        found += [
            ToolInstall("windows-numpy", wheel.version or "", "archives", (wheel,))
            for wheel in wheels
            if wheel.name == "numpy"
        ]
        found += [ToolInstall("windows-wheels", pin.version, "files", wheels), uv("win-64", WINDOWS_UV)]
    return found


def checks(build: Build[object], source: str) -> list[Check]:
    project = f"{source}/pyproject.toml"
    no_rust = "maturin needs Rust, which winchain does not pin. Build on a Windows machine that has it, with --on HOST."
    found = [Check("absent", project, no_rust, pattern=mingw_limits.RUST, is_early=True)]
    for limit in mingw_limits.LIMITS:
        fix = f"MinGW {'cannot' if limit.is_certain else 'may not'} build this from Linux: {limit.why}. {mingw_limits.WAY_OUT}"
        path = f"{source}/{limit.file}"
        found.append(Check("absent", path, fix, pattern=limit.pattern, warns=not limit.is_certain, is_early=True))
    if not _numpy_headers(build):
        fix = "Its build needs NumPy, whose headers differ on Windows. Add numpy to the toolchain's requirements."
        found.append(
            Check(
                "absent",
                project,
                fix,
                pattern=r"""(?m)^requires\s*=\s*\[[^]]*["'](oldest-supported-)?numpy""",
                is_early=True,
            )
        )
    return found


def _flags(build: Build[object]) -> list[str]:
    free = ["-DPy_GIL_DISABLED=1"] if abi(build).endswith("t") else []  # on Windows, the header does not say so
    return ["-DMS_WIN64=", *free, *(f"-I{folder}" for folder in (f"{_PYTHON}/include", *_numpy_headers(build)))]


def env(build: Build[object]) -> dict[str, str]:
    """Return the compiler flags.

    CFLAGS replaces those that this machine's Python was built with, which name its own headers.
    """
    return {
        "CFLAGS": "-O2 -DNDEBUG",
        "CXXFLAGS": "-O2 -DNDEBUG",
        "CPPFLAGS": " ".join(f'"{flag}"' for flag in _flags(build)),
    }


def setuptools_settings(build: Build[object]) -> str:
    return f"[build_ext]\nlibraries = python{abi(build)[2:]}\nlibrary_dirs = {_PYTHON}/libs\n"


def cmake_settings(build: Build[object]) -> str:
    library = f"{_PYTHON}/libs/python{abi(build)[2:]}.lib"
    artifacts = {"INCLUDE_DIR": f"{_PYTHON}/include", "LIBRARY": library, "SABI_LIBRARY": f"{_PYTHON}/libs/python3.lib"}
    artifacts |= {"NumPy_INCLUDE_DIR": numpy[0]} if (numpy := _numpy_headers(build)) else {}
    cache = {f"{module}_{name}": path for module in ("Python", "Python3") for name, path in artifacts.items()}
    cache |= {"PYTHON_INCLUDE_DIR": artifacts["INCLUDE_DIR"], "PYTHON_LIBRARY": library}
    # The interpreter that the build runs is this machine's, and needs no emulator (policy CMP0190).
    cache |= {f"{module}_CROSSCOMPILING_EMULATOR": "" for module in ("Python", "Python3")}
    lines = [f'set({name} [==[{value}]==] CACHE PATH "" FORCE)' for name, value in cache.items()]
    lines += [f"set(CMAKE_{language}_FLAGS_INIT [==[{env(build)['CPPFLAGS']}]==])" for language in ("C", "CXX")]
    return "\n".join([*lines, ""])


def test_environment(build: Build[object], packages: Sequence[str]) -> Step:
    """Return the step that makes the tests' environment under Wine, with Windows' Python."""
    locked = f"{_PYTHON}/python.exe"
    if "requirements" in build.pins:
        install = venv.with_uv("@{windows-uv}/scripts/uv.exe", TEST_PYTHON, "@{windows-wheels}")
    else:
        install = venv.with_pip(TEST_PYTHON, TEST_PYTHON)
    wanted = [*packages, venv.pip_for_tests(build, f"{_PYTHON}/Lib")]
    create = ["@{wine}", *venv.empty(locked, venv.FOR_TESTS)]
    if "requirements" not in build.pins:  # this Python has pip only inside ensurepip
        create.remove("--without-pip")
    action = InstallPackages(venv.FOR_TESTS, create, wanted, f"{venv.WHEELS}/*.whl")
    variables = {"PIP_CONFIG_FILE": "nul", "PIP_FIND_LINKS": ""}
    return build.launcher.program(Step("test-env", install, "test", env=variables, essential=True, action=action))
