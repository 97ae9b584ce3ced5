"""A pytest plug-in that writes the JUnit file, by which winchain counts tests, even in a project with `-p no:junitxml`.

It runs in a project's test environment, under any Python from 3.9.
"""

import pytest
from _pytest import junitxml


def pytest_configure(config: pytest.Config) -> None:
    """Set up the blocked plug-in by hand. With `-p junitxml`, pytest would add its options twice, and stop."""
    if config.pluginmanager.is_blocked("junitxml"):
        junitxml.pytest_configure(config)
