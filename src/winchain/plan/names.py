"""The names that the planning side and the runner agree on."""

PHASES = ("configure", "build", "test")
# Besides one for each component, and those that a component adds.
PLACEHOLDERS = (
    *("source", "work", "build", "out", "files", "tools", "program-files-x86"),
    *("jobs", "null", "exe", "scripts", "glob", "wine", "at", "build-type", "source-copy", "padding"),
    *("source-from-build", "source-parent", "tools-resolved", "native-slashes"),
)
INSTALLED = ".winchain-installed"
SYMBOLS = "symbols"  # below @{out}
COMPILE_COMMANDS = ("compile_commands.json", "meson/compile_commands.json")  # where one may be in a build folder
RUN_LOCK = "run.lock"  # in a project's work folder
NEEDS_LICENCES = "winchain-licenses"  # in the copy of a needed project's result: OWNER/FILE
BUILDER_PATH, NO_BINARY, STABLE_ABI = RESULT_WAIVERS = ("builder-path", "no-binary", "stable-abi")
SOURCE_COPY = "@{build}/s"  # where a wheel is built, or make runs. @{source-copy} is the source's own folder in it
PADDING = "/nowhere/"  # starts the entry that gives a Linux program's search path one length on all machines
VS_YEARS = {"16": "2019", "17": "2022", "18": "2026"}
MENTIONED = "mentioned.json"  # in a project's work folder: the paths that its commands name
WRAPPERS = "compilers"  # below @{files}: scripts that start GCC with the flags that hide the run's folders
WRAPPED = f"{WRAPPERS}.txt"  # beside them: the folder of the real compilers, and then one flag on each line
PATH_MAP = "paths.rsp"  # below @{files}: the flags that hide those folders from cl
OWN_LINE = "\x1e"  # starts the runner's own lines, if the plan asks for that
VENVS = "@{work}/venvs"  # the virtual environments that are kept from run to run, and uv's cache
USUAL_BACK_END = ("setuptools>=40.8.0",)  # what a Python project is built with if it names nothing (PEP 518)
