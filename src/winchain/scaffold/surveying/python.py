"""Python projects: what they need, and how their own settings run their tests."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from winchain.errors import Refused
from winchain.recipes import mingw_limits
from winchain.scaffold.surveying.survey import CMAKE_TOOLS, Survey, name_for

_PURE_BACK_END = re.compile(r"""build-backend\s*=\s*["'](poetry|flit|hatchling|pdm|uv_build)""")
_BUILD_HOOK = re.compile(r"\[tool\.(poetry\.build|hatch\.build[\w.]*\.hooks|pdm\.build)|(?m:^build\s*=\s*[\"'])")
_TAKES_A_VALUE = ("-k", "-m", "-c", "-o", "-p", "-n", "-W", "--pyargs", "--ignore", "--deselect", "--rootdir")


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def compiles_nothing(root: Path) -> bool:
    """Its pyproject.toml is only for some scripts."""
    text = _text(root / "pyproject.toml")
    return bool(_PURE_BACK_END.search(text)) and not _BUILD_HOOK.search(text)


def _words(value: Any) -> list[str]:
    """Such settings are a list, or one text with spaces."""
    return value.split() if isinstance(value, str) else list(value or ())


def _cibuildwheel(data: Mapping[str, Any]) -> dict[str, Any]:
    """https://cibuildwheel.pypa.io/en/stable/options/"""
    table = data.get("tool", {}).get("cibuildwheel", {})
    return {**table, **table.get("windows", {})}


def _group(data: Mapping[str, Any], name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    """https://packaging.python.org/specifications/dependency-groups/"""
    for entry in data.get("dependency-groups", {}).get(name, ()):
        if isinstance(entry, str):
            yield entry
        elif entry["include-group"] not in seen:
            yield from _group(data, entry["include-group"], (*seen, name))


def _extra(data: Mapping[str, Any], name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    """One extra may name others of the same project."""
    project = data.get("project", {})
    for entry in project.get("optional-dependencies", {}).get(name, ()):
        own = re.fullmatch(r"([\w.-]+)\[(.*)\]", entry)
        if not (own and name_for(own[1]) == name_for(project.get("name", ""))):
            yield entry
            continue
        for other in sorted(set(own[2].replace(",", " ").split()) - {*seen, name}):
            yield from _extra(data, other, (*seen, name))


def _from_an_index(entries: Iterable[str]) -> list[str]:
    """Without those that name a folder or an address, which a lock cannot pin."""
    return [entry for entry in entries if re.match(r"\w[\w.-]*($|[\[ <>=!~;(])", entry) and "@" not in entry]


def _listed_in_files(root: Path, command: str | list[str]) -> Iterator[str]:
    """What a command installs with `pip install -r`."""
    for name in re.findall(r" -r +(?:\{\w+\}/)?(\S+)", " ".join(_words(command))):
        if (root / name).is_file():
            yield from (line.partition("#")[0].strip() for line in _text(root / name).splitlines())


def _test_requires(root: Path, data: Mapping[str, Any]) -> list[str]:
    settings = _cibuildwheel(data)
    extras, groups = _words(settings.get("test-extras")), _words(settings.get("test-groups"))
    found = [*_words(settings.get("test-requires")), *_listed_in_files(root, settings.get("before-test", ""))]
    if not (found or extras or groups):
        extras = groups = ["test", "tests"]
    found += [entry for names in extras for name in names.split(",") for entry in _extra(data, name)]
    found += [entry for name in groups for entry in _group(data, name)]
    found = _from_an_index(found)
    has_pytest = any(re.match(r"pytest($|[^\w-])", entry) for entry in found)
    return list(dict.fromkeys(found if has_pytest else ["pytest", *found]))


def _pytest_words(data: Mapping[str, Any]) -> list[str]:
    """What follows pytest in cibuildwheel's test-command."""
    command = _cibuildwheel(data).get("test-command", "")
    for part in command.split("&&") if isinstance(command, str) else command:
        try:
            words = shlex.split(part)
        except ValueError:
            continue
        if "pytest" in words:
            return words[words.index("pytest") + 1 :]
    return []


def _testpaths(root: Path, data: Mapping[str, Any]) -> list[str]:
    """https://docs.pytest.org/en/stable/reference/customize.html"""
    table = data.get("tool", {}).get("pytest", {})
    found = _words(table.get("ini_options", table).get("testpaths"))
    for name, section in (("pytest.ini", "pytest"), ("tox.ini", "pytest"), ("setup.cfg", "tool:pytest")):
        settings = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            settings.read(root / name, "utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            continue
        found = found or _words(settings.get(section, "testpaths", fallback=""))
    return [path for path in found if (root / path).exists()]


def _usual_tests(root: Path) -> list[str]:
    beside = [name for name in ("tests", "test") if (root / name).is_dir()]
    inside = sorted(path.relative_to(root).as_posix() for top in ("*", "src/*") for path in root.glob(f"{top}/tests"))
    return beside[:1] or [path for path in inside if _package_of(root, path)] or ["tests"]


def _package_of(root: Path, path: str) -> str | None:
    """The package that a folder of tests is a part of. Those run from the wheel, where its compiled modules are."""
    parts = Path(path).parts
    base, top = (root / "src", parts[1:2]) if parts[:1] == ("src",) else (root, parts[:1])
    is_package = top and top[0] not in ("test", "tests") and (base / top[0] / "__init__.py").is_file()
    return top[0] if is_package else None


def _test_options(root: Path, data: Mapping[str, Any]) -> dict[str, list[str]]:
    paths: list[str] = []
    arguments: list[str] = []
    for word in _pytest_words(data):
        path = re.sub(r"^\{(project|package)\}/?", "", word)
        is_value = bool(arguments) and arguments[-1] in _TAKES_A_VALUE
        if not is_value and not word.startswith("-") and (root / path.partition("::")[0]).exists():
            paths += [path] if path.strip("./") else []
        else:
            arguments.append(re.sub(r"\{(project|package)\}", "@{source}", word))
    if "--pyargs" not in arguments:
        paths = paths or _testpaths(root, data) or _usual_tests(root)
    packages = list(dict.fromkeys(filter(None, (_package_of(root, path) for path in paths))))
    arguments += ["--pyargs", *packages] if packages else []
    return {"tests": [path for path in paths if not _package_of(root, path)]} | (
        {"test-args": arguments} if arguments else {}
    )


def _described(root: Path, data: Mapping[str, Any]) -> Survey:
    project, test_requires = data.get("project", {}), _test_requires(root, data)
    wanted = [*data.get("build-system", {}).get("requires", ["setuptools"]), *project.get("dependencies", [])]
    if data.get("build-system", {}).get("build-backend") == "mesonpy":
        wanted.append("patchelf; sys_platform == 'linux'")  # it asks for that while it builds
    options: dict[str, Any] = _test_options(root, data)
    if test_requires != ["pytest"]:
        options["test-requires"] = test_requires
    tools = {**CMAKE_TOOLS, "requirements": list(dict.fromkeys([*_from_an_index(wanted), *test_requires]))}
    notes = [f"It left out the requirement {entry}, which is on no index." for entry in wanted if "@" in entry]
    if set(_words(_cibuildwheel(data).get("test-extras"))) - set(project.get("optional-dependencies", ())):
        notes.append(
            "Its tests' packages are not in pyproject.toml. List them in options.test-requires and requirements."
        )
    name = name_for(project.get("name", re.sub(r"[-_]v?\d.*", "", root.name)))
    return Survey(name, "wheel", tools, options, notes=notes)


def survey(root: Path) -> Survey | None:
    """A project that merely keeps the settings of its tools in pyproject.toml is none."""
    path = root / "pyproject.toml"
    text = _text(path)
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
    limit = mingw_limits.first_met(root)
    return (
        replace(found, needs_msvc=f"with MinGW from Linux, {limit.why}", only_msvc=limit.is_certain) if limit else found
    )
