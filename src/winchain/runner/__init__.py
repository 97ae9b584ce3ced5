"""Carries out a plan.

This package is copied into containers and onto hosts, where it runs under the locked Python. So it uses
only the standard library of Python 3.9, and only relative imports.
"""


class Refusal(Exception):
    """The plan cannot be carried out on this machine. The message ends with the way out."""


class Unfit(Exception):
    """What a step left cannot pass. The message follows the step's name, and ends with the way out."""
