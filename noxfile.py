import sys

import nox

import winchain.sessions

winchain.sessions.register(__file__)


@nox.session(name="check-wine", python=False, default=False)
def check_wine(session):
    """Test winchain as a Windows program, and its hosts, under Wine."""
    session.run(sys.executable, "-m", "pytest", "-m", "wine", "-n", "0", *session.posargs)


@nox.session(name="check-engine", python=False, default=False)
def check_engine(session):
    """Test winchain against a Docker engine and a registry of its own. Needs root."""
    session.run(sys.executable, "-m", "pytest", "-m", "engine", "-n", "0", *session.posargs)
