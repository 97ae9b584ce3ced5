"""The options of the recipe `wheel`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from winchain.components.requirements import Requirement
from winchain.config.typed import Count, PathText
from winchain.recipes import results
from winchain.recipes.command_lists import Commands


@dataclass(frozen=True)
class WheelOptions:
    subdir: PathText | None = None
    config_settings: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)
    build_requires: tuple[Requirement, ...] = ()
    timeout: Count | None = None
    tests: tuple[PathText, ...] = ("tests",)
    test: Commands = ()
    test_args: tuple[str, ...] = ()
    test_requires: tuple[Requirement, ...] = ("pytest",)
    test_filter: str | None = None
    test_timeout: Count | None = None
    bundle: results.Bundle = True
    symbols: bool = False
