"""A pytest plug-in. winchain counts tests from the JUnit file, which a project can turn off with `-p no:junitxml`.

It runs in a project's test environment, under any Python from 3.9.
"""

import pytest
from _pytest import junitxml


def pytest_configure(config: pytest.Config) -> None:
    """`-p junitxml` is no way: pytest would add that plug-in's options twice, and stop."""
    if config.pluginmanager.is_blocked("junitxml"):
        junitxml.pytest_configure(config)
