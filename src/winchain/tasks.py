"""The invoke face: `from winchain.tasks import *` in a tasks.py adds these tasks to the user's own."""

from winchain.cli.invoke_face import CommandTask

__all__ = [
    "audit",
    "bisect",
    "build",
    "clean",
    "configure",
    "debug",
    "diagnose",
    "doctor",
    "env",
    "image",
    "init",
    "jobs",
    "lock",
    "matrix",
    "mirror",
    "outdated",
    "package",
    "presets",
    "prove",
    "provision",
    "sbom",
    "schema",
    "shell",
    "test",
    "winchain_run",
]

audit = CommandTask("audit")
bisect = CommandTask("bisect")
build = CommandTask("build")
clean = CommandTask("clean")
configure = CommandTask("configure")
debug = CommandTask("debug")
diagnose = CommandTask("diagnose")
doctor = CommandTask("doctor")
env = CommandTask("env")
image = CommandTask("image")
init = CommandTask("init")
jobs = CommandTask("jobs")
lock = CommandTask("lock")
matrix = CommandTask("matrix")
mirror = CommandTask("mirror")
outdated = CommandTask("outdated")
package = CommandTask("package")
presets = CommandTask("presets")
prove = CommandTask("prove")
provision = CommandTask("provision")
sbom = CommandTask("sbom")
schema = CommandTask("schema")
shell = CommandTask("shell")
test = CommandTask("test")
winchain_run = CommandTask("run")  # under the name `run`, a star import would hide invoke's own function
