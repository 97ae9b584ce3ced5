"""The steps that test an installed wheel, with pytest or with the project's own commands."""

import glob
from dataclasses import replace

from winchain.plan import Check, Step
from winchain.plan.actions import Run
from winchain.recipes import command_lists, cross_wheel, venv
from winchain.recipes.recipe import Build
from winchain.recipes.wheel_options import WheelOptions

_PLUGINS = ("from_the_wheel", "keep_junit", "keep_bytecode")


def files() -> dict[str, str]:
    return {f"pytest/winchain_{name}.py": venv.script(name) for name in _PLUGINS}


def _paths(build: Build[WheelOptions]) -> tuple[str, ...]:
    """Return the paths that pytest gets. Arguments that name the tests take the place of the default."""
    names_tests = any(word == "--pyargs" or word.startswith("@{source}") for word in build.options.test_args)
    return () if build.options.test or (names_tests and "tests" not in build.stated) else build.options.tests


def checks(build: Build[WheelOptions], source: str) -> list[Check]:
    fix = (
        'Correct options.tests. For tests inside the package, write options.test-args = ["--pyargs", "NAME"]. '
        "For a runner of its own, list commands in options.test."
    )
    paths = [path.partition("::")[0] for path in _paths(build)] if build.phase == "test" else []
    return [Check("exists", f"{source}/{glob.escape(path)}", fix, is_early=True) for path in paths]


def _pytest(build: Build[WheelOptions], source: str) -> Step:
    options = build.options
    plugins = [word for name in _PLUGINS for word in ("-p", f"winchain_{name}")]
    tests = [*plugins, *(f"{source}/{path}" for path in _paths(build)), *options.test_args]
    only = build.test_filter or options.test_filter
    step = venv.pytest(build, "pytest", venv.FOR_TESTS, tests, only, options.test_timeout)
    separator = ";" if build.machines.for_windows else ":"
    search_path = separator.join(filter(None, ("@{files}/pytest", build.env.get("PYTHONPATH"))))
    step = replace(step, env={**step.env, "PYTHONPATH": search_path})
    if build.machines.cross:
        return build.launcher.program(replace(step, argv=[cross_wheel.TEST_PYTHON, *step.argv[1:]]))
    return step


def _commands(build: Build[WheelOptions]) -> list[Step]:
    """Return the steps of options.test. They run outside the source, whose package would hide the installed one."""
    command_lists.refuse_beside_tests(build, "tests", "test-args", "test-filter")
    commands = build.options.test
    if build.machines.cross:  # so that they start under Wine, where the environment comes first on the path
        commands = tuple((f"{argv[0].removesuffix('.exe')}.exe", *argv[1:]) if argv else () for argv in commands)
    steps = command_lists.tests(build, commands, "@{build}/run", build.options.test_timeout)
    return [replace(step, env={"PYTHONDONTWRITEBYTECODE": "1"}, action=Run(venv=venv.FOR_TESTS)) for step in steps]


def _libraries_left_out(build: Build[WheelOptions]) -> dict[str, str]:
    """Return the variable with which a Linux wheel's user has to say where the libraries are that it does not hold."""
    bundle = build.options.bundle
    left_out = [runtime for runtime in build.provided.runtimes if not bundle or (runtime.large and bundle != "all")]
    folders = [folder for runtime in left_out for folder in runtime.folders]
    return {"LD_LIBRARY_PATH": ":".join(folders)} if folders else {}


def steps(build: Build[WheelOptions], source: str) -> list[Step]:
    options = build.options
    tests = _commands(build) if options.test else [_pytest(build, source)]
    packages = options.test_requires if "test-requires" in build.stated or not options.test else ()
    if build.machines.cross:
        return [cross_wheel.test_environment(build, packages), *tests]
    if build.machines.on_windows:
        return [venv.for_tests(build, packages), *(venv.as_a_user(build, step) for step in tests)]
    search = _libraries_left_out(build)
    return [venv.for_tests(build, packages), *(replace(step, env={**step.env, **search}) for step in tests)]
