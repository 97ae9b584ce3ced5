"""Works out the toolchain and the options of a Python project."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from winchain.components.requirements import CUDA_TAG
from winchain.errors import Refused
from winchain.recipes import mingw_limits
from winchain.scaffold.surveying import python_tests
from winchain.scaffold.surveying.survey import CMAKE_TOOLS, Survey, name_for, text_of

_PURE_BACK_END = re.compile(r"""build-backend\s*=\s*["'](poetry|flit|hatchling|pdm|uv_build)""")
_IS_TORCH = re.compile(r"(?i)torch($|[ <>=!~;])")
_TORCH_INDEX = f"https://download.pytorch.org/whl/{CUDA_TAG}"
# Left to itself, torch builds for the builder's own GPU, and fails where there is none. CUDA 13 starts at 7.5.
_GPUS = "7.5;8.0;8.6;9.0;12.0+PTX"
_BUILD_HOOK = re.compile(r"\[tool\.(poetry\.build|hatch\.build[\w.]*\.hooks|pdm\.build)|(?m:^build\s*=\s*[\"'])")


def compiles_nothing(root: Path) -> bool:
    """Return whether the folder's pyproject.toml describes pure Python, such as a native project's scripts."""
    text = text_of(root / "pyproject.toml")
    return bool(_PURE_BACK_END.search(text)) and not _BUILD_HOOK.search(text)


def _as_torch_extension(survey: Survey, root: Path) -> Survey:
    """Return the survey with what torch.utils.cpp_extension needs, if setup.py builds with that."""
    setup = text_of(root / "setup.py")
    if not re.search(r"\bcpp_extension\b", setup):
        return survey
    listed = survey.tools["requirements"]
    named = [entry for entry in listed if _IS_TORCH.match(entry)]
    ranges = {part.strip() for entry in named for part in entry.partition(";")[0][len("torch") :].split(",")}
    torch: Any = "torch" + ",".join(sorted(ranges - {""}))
    tools, notes = dict(survey.tools), list(survey.notes)
    if "CUDAExtension" in setup:
        tools["cuda"] = {"version": "13.0.*", "wheels": True}
        torch = {"package": torch, "index": _TORCH_INDEX}
        notes.append("It takes torch from PyTorch's own index, because PyPI's for Windows has no CUDA.")
        notes.append("It builds for the GPUs in env.TORCH_CUDA_ARCH_LIST. A shorter list builds more quickly.")
        survey = replace(survey, env={"TORCH_CUDA_ARCH_LIST": _GPUS})
    tools["requirements"] = [*(entry for entry in listed if entry not in named), torch]
    tests = dict.fromkeys(
        [*survey.options.get("test-requires", [] if "test" in survey.options else ["pytest"]), "torch"]
    )
    options = {**survey.options, "build-requires": ["torch"], "test-requires": list(tests)}
    why = "PyTorch's own libraries are built with it"
    return replace(survey, tools=tools, options=options, notes=notes, needs_msvc=why, only_msvc=True, for_host=False)


def _described(root: Path, data: Mapping[str, Any]) -> Survey:
    project, options = data.get("project", {}), python_tests.options(root, data)
    test_requires = python_tests.requirements(root, data, with_pytest="test" not in options)
    wanted = [*data.get("build-system", {}).get("requires", ["setuptools"]), *project.get("dependencies", [])]
    if data.get("build-system", {}).get("build-backend") == "mesonpy":
        wanted.append("patchelf; sys_platform == 'linux'")  # it asks for that while it builds
    notes = [f"It left out the requirement {entry}, which is on no index." for entry in wanted if "@" in entry]
    if not options:
        notes.append("It found no tests. Name their folder in options.tests, or their commands in options.test.")
    if test_requires != ([] if "test" in options else ["pytest"]):
        options["test-requires"] = test_requires
    requirements = list(dict.fromkeys([*python_tests.from_an_index(wanted), *test_requires]))
    extras = python_tests.as_list(python_tests.cibuildwheel(data).get("test-extras"))
    if set(extras) - set(project.get("optional-dependencies", ())):
        notes.append(
            "Its tests' packages are not in pyproject.toml. List them in options.test-requires and requirements."
        )
    in_setup = re.search(r"""\bsetup\(\s*name\s*=\s*["']([\w.-]+)""", text_of(root / "setup.py"))
    name = name_for(project.get("name") or (in_setup[1] if in_setup else re.sub(r"[-_]v?\d.*", "", root.name)))
    found = Survey(name, "wheel", {**CMAKE_TOOLS, "requirements": requirements}, options, notes=notes)
    return _as_torch_extension(found, root)


def survey(root: Path) -> Survey | None:
    """Return the Python project in a folder, or None.

    A pyproject.toml with only the settings of tools does not count.
    """
    path = root / "pyproject.toml"
    text = text_of(path)
    if not (re.search(r"\[(build-system|project)\]", text) or (root / "setup.py").exists()):
        return None
    try:
        found = _described(root, tomllib.loads(text))
    except (ValueError, TypeError, AttributeError, KeyError) as error:
        raise Refused(f"{path} is not a valid pyproject.toml: {error}", "Correct it, and run init again.") from None
    if re.search(mingw_limits.RUST, text):
        note = (
            "maturin needs Rust, which winchain does not pin. Name Cargo's folder in the project's extra-path. "
            "For a Windows wheel, build on Windows."
        )
        return replace(found, for_windows=False, notes=[note])
    limit = None if found.only_msvc else mingw_limits.first_met(root)
    return (
        replace(found, needs_msvc=f"with MinGW from Linux, {limit.why}", only_msvc=limit.is_certain) if limit else found
    )
