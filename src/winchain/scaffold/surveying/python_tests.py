"""Reads from a Python project's own settings what its tests need, and how they are run."""

import configparser
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

from winchain.scaffold.surveying.survey import name_for, text_of

_SOURCE = re.compile(r"\{(project|package)\}")
_TAKES_A_VALUE = ("-k", "-m", "-c", "-o", "-p", "-n", "-W", "--pyargs", "--ignore", "--deselect", "--rootdir")


def as_list(value: Any) -> list[str]:
    """Return a setting as a list. It may be written as one, or as one text with spaces."""
    return value.split() if isinstance(value, str) else list(value or ())


def cibuildwheel(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the project's cibuildwheel settings for Windows. https://cibuildwheel.pypa.io/en/stable/options/"""
    table = data.get("tool", {}).get("cibuildwheel", {})
    return {**table, **table.get("windows", {})}


def _group(data: Mapping[str, Any], name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the requirements of a dependency group. https://packaging.python.org/specifications/dependency-groups/"""
    for entry in data.get("dependency-groups", {}).get(name, ()):
        if isinstance(entry, str):
            yield entry
        elif entry["include-group"] not in seen:
            yield from _group(data, entry["include-group"], (*seen, name))


def _extra(data: Mapping[str, Any], name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield the requirements of an extra, which may name other extras of the same project."""
    project = data.get("project", {})
    for entry in project.get("optional-dependencies", {}).get(name, ()):
        own = re.fullmatch(r"([\w.-]+)\[(.*)\]", entry)
        if not (own and name_for(own[1]) == name_for(project.get("name", ""))):
            yield entry
            continue
        for other in sorted(set(own[2].replace(",", " ").split()) - {*seen, name}):
            yield from _extra(data, other, (*seen, name))


def from_an_index(entries: Iterable[str]) -> list[str]:
    """Return the requirements without those that name a folder or an address, which a lock cannot pin."""
    return [entry for entry in entries if re.match(r"\w[\w.-]*($|[\[ <>=!~;(])", entry) and "@" not in entry]


def _listed_in_files(root: Path, command: str | list[str]) -> Iterator[str]:
    """Yield the requirements that a command installs with `pip install -r`."""
    for name in re.findall(r" -r +(?:\{\w+\}/)?(\S+)", " ".join(as_list(command))):
        if (root / name).is_file():
            yield from (line.partition("#")[0].strip() for line in text_of(root / name).splitlines())


def requirements(root: Path, data: Mapping[str, Any], with_pytest: bool) -> list[str]:
    settings = cibuildwheel(data)
    extras, groups = as_list(settings.get("test-extras")), as_list(settings.get("test-groups"))
    found = [*as_list(settings.get("test-requires")), *_listed_in_files(root, settings.get("before-test", ""))]
    if not (found or extras or groups):
        extras = groups = ["test", "tests"]
    found += [entry for names in extras for name in names.split(",") for entry in _extra(data, name)]
    found += [entry for name in groups for entry in _group(data, name)]
    found = from_an_index(found)
    has_pytest = any(re.match(r"pytest($|[^\w-])", entry) for entry in found)
    return list(dict.fromkeys(found if has_pytest or not with_pytest else ["pytest", *found]))


def _commands(data: Mapping[str, Any]) -> list[list[str]]:
    """Return the commands of cibuildwheel's test-command, each as its words."""
    command, found = cibuildwheel(data).get("test-command", ""), []
    for line in [command] if isinstance(command, str) else command:
        with suppress(ValueError):
            parts = groupby(shlex.split(line), key=lambda word: word == "&&")
            found += [list(words) for is_between, words in parts if not is_between]
    return found


def _pytest_words(data: Mapping[str, Any]) -> list[str]:
    """Return what follows pytest in those commands."""
    return next((words[words.index("pytest") + 1 :] for words in _commands(data) if "pytest" in words), [])


def _own_runner(data: Mapping[str, Any]) -> list[list[str]]:
    """Return those commands, if all of them start Python, and none starts pytest."""
    commands = _commands(data)
    if not all(words[0] in ("python", "python3") and "pytest" not in words for words in commands):
        return []
    return [["python", *(_SOURCE.sub("@{source}", word) for word in words[1:])] for words in commands]


def _testpaths(root: Path, data: Mapping[str, Any]) -> list[str]:
    """Return the existing paths in pytest's `testpaths`. https://docs.pytest.org/en/stable/reference/customize.html"""
    table = data.get("tool", {}).get("pytest", {})
    found = as_list(table.get("ini_options", table).get("testpaths"))
    for name, section in (("pytest.ini", "pytest"), ("tox.ini", "pytest"), ("setup.cfg", "tool:pytest")):
        settings = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            settings.read(root / name, "utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            continue
        found = found or as_list(settings.get(section, "testpaths", fallback=""))
    return [path for path in found if (root / path).exists()]


def _usual_tests(root: Path) -> list[str]:
    """Return the first kind of place that the project has: a folder of tests, or test files in a package or at the top."""
    beside = [name for name in ("tests", "test", "testing") if (root / name).is_dir()]

    def matching(*patterns: str) -> list[str]:
        return sorted(path.relative_to(root).as_posix() for pattern in patterns for path in root.glob(pattern))

    inside = matching("*/tests", "src/*/tests", "*/test", "src/*/test", "*/test_*.py", "src/*/test_*.py")
    return beside[:1] or [path for path in inside if _package_of(root, path)] or matching("test*.py", "*_test.py")


def _package_of(root: Path, path: str) -> str | None:
    """Return the package that some tests are a part of, or None.

    Such tests run from the wheel, which has the compiled modules.
    """
    parts = Path(path).parts
    base, top = (root / "src", parts[1:2]) if parts[:1] == ("src",) else (root, parts[:1])
    is_package = top and top[0] not in ("test", "tests") and (base / top[0] / "__init__.py").is_file()
    return top[0] if is_package else None


def options(root: Path, data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that run the project's tests, or none if it seems to have no tests."""
    if commands := _own_runner(data):
        return {"test": commands}
    paths: list[str] = []
    arguments: list[str] = []
    for word in _pytest_words(data):
        path = re.sub(r"^\{(project|package)\}/?", "", word)
        is_value = bool(arguments) and arguments[-1] in _TAKES_A_VALUE
        if not is_value and not word.startswith("-") and (root / path.partition("::")[0]).exists():
            paths += [path] if path.strip("./") else []
        else:
            arguments.append(_SOURCE.sub("@{source}", word))
    if "--pyargs" not in arguments:
        paths = paths or _testpaths(root, data) or _usual_tests(root)
    if not (paths or arguments):
        return {}
    packages = list(dict.fromkeys(filter(None, (_package_of(root, path) for path in paths))))
    arguments += ["--pyargs", *packages] if packages else []
    return {"tests": [path for path in paths if not _package_of(root, path)]} | (
        {"test-args": arguments} if arguments else {}
    )
