"""The matrix axis `torch`, whose values take the place of the torch in the toolchain's requirements."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from winchain.components.requirements import Index
from winchain.components.toolchain import as_table
from winchain.config import typed
from winchain.config.model import Want
from winchain.config.typed import Shape
from winchain.errors import Unsolvable

NAME = "torch"
_Version = Annotated[str, Shape(r"(\*|[<>=!~\d][\w.*+<>=!~, ]*)", 'a version or a range, such as "2.9.*"')]
_IS_TORCH = re.compile(r"(?i)torch($|[^\w.-])")


@dataclass(frozen=True)
class _Value:
    version: _Version
    index: Index | None = None


def _read(want: Want) -> _Value:
    return typed.read(_Value, want.value if isinstance(want.value, dict) else {"version": want.value}, want.place)


def shown(want: Want) -> str:
    """Return the value as a cell's name has it. Of an index that is the last part, such as cu130."""
    value = _read(want)
    folder = (value.index or "").rstrip("/").rpartition("/")[2]
    return f"{value.version} {folder}" if folder and "@{" not in folder else value.version


def in_requirements(chosen: Want, requirements: Want | None) -> Want:
    """Return the requirements with this torch. It comes from the same index as theirs, unless it names one."""
    listed: Any = as_table("requirements", requirements).get("packages") if requirements else None
    if not (requirements and isinstance(listed, list)):
        raise chosen.place.refuse("the toolchain has no `requirements`.", 'Add requirements = ["torch"] to it.')
    tables = [entry if isinstance(entry, dict) else {"package": entry} for entry in listed]
    theirs = [table for table in tables if _IS_TORCH.match(str(table.get("package")))]
    others = [entry for entry, table in zip(listed, tables, strict=True) if table not in theirs]
    value = _read(chosen)
    package = NAME + ("" if value.version == "*" else "==" * value.version[0].isdigit() + value.version)
    index = value.index or next((table["index"] for table in theirs if "index" in table), None)
    return Want(requirements.place, [*others, {"package": package, "index": index} if index else package])


def is_unavailable(error: Unsolvable) -> bool:
    """Return whether the resolver failed for want of this torch, and not of another package or over a conflict."""
    said = " ".join(error.cause.partition("\n")[2].split() or [error.cause])
    lacks = r"torch\S* (\S+ )?(has|have) no (usable )?wheels?|no versions? of torch\b|torch was not found|only torch\S* is av"
    return bool(re.search(rf"(?<![\w-])({lacks}|only the following versions of torch are)", said))
