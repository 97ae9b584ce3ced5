"""The invoke face: `from winchain.tasks import *` in a tasks.py adds these tasks to the user's own.

Each task imports its work when it runs, so that `invoke -l` stays quick.
"""

from winchain.tasks.building import build, configure, test
from winchain.tasks.locking import init, lock, matrix, outdated, schema

__all__ = ["build", "configure", "init", "lock", "matrix", "outdated", "schema", "test"]
