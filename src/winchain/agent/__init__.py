"""Carries out a plan.

This package is copied into containers and onto hosts, where it runs under the locked Python. So it uses
only `winchain.files`, `winchain.errors`, pefile and the standard library of Python 3.11.
"""


class BadResult(Exception):
    """Fails a step because of what it made. The message follows the step's name, and ends with the way out."""
