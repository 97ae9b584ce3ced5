"""The invoke face: `from winchain.tasks import *` in a tasks.py adds these tasks to the user's own.

Each task imports its work when it runs, so that `invoke -l` stays quick.
"""

from winchain.tasks.building import build, configure, test
from winchain.tasks.locking import init, lock, matrix, outdated, schema
from winchain.tasks.machines import clean, doctor, env, image, jobs, provision, shell

__all__ = [
    "build",
    "clean",
    "configure",
    "doctor",
    "env",
    "image",
    "init",
    "jobs",
    "lock",
    "matrix",
    "outdated",
    "provision",
    "schema",
    "shell",
    "test",
]
