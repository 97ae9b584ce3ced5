"""PyTorch, as a wheel, an editable install or libtorch, for the CPU, CUDA, Intel GPUs or Windows on Arm."""

from collections.abc import Mapping
from dataclasses import replace

from winchain.agent.runner.environment import passed_inputs
from winchain.config.versions import series
from winchain.plan import Step
from winchain.plan.actions import Bundling, Compile, Configure, FinishWheels, Install
from winchain.recipes import cmake, venv
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.recipes.upstream import common, pytorch_packaging, pytorch_settings, pytorch_tree, required_features
from winchain.recipes.upstream.pytorch_settings import LIBUV, PyTorchOptions, device

REQUIREMENTS = ("build", "scikit-build-core", "setuptools", "numpy", "pyyaml", "packaging", "requests", "six")
REQUIREMENTS_AT_RUN_TIME = ("filelock", "typing-extensions", "sympy", "networkx", "jinja2", "fsspec")
REQUIREMENTS_FOR_TESTS = ("pytest", "numpy", "expecttest", "hypothesis")
_TREE = "@{source}/build"  # where PyTorch's own tools look for it
_NINJA = ("cmake", "--build", _TREE, "--parallel", "@{jobs}", "--")
_AS_BUILT = "@{build}/wheel"
_STAGED = "@{build}/setuptools"  # setuptools goes by dates, and removes nothing from it
_SET_BY_BACK_ENDS = ("CMAKE_BUILD_TYPE", "CMAKE_INSTALL_PREFIX", "Python_EXECUTABLE", "BUILD_PYTHON")
_ARTIFACTS = {"wheel": {"wheel": "wheels/*.whl"}, "libtorch": {"libtorch": "libtorch"}, "editable": {}}


def _once(name: str, argv: list[str]) -> Step:
    return Step(name, argv, "configure", rerun="on-change")


def _prerequisites(build: Build[PyTorchOptions]) -> list[Step]:
    """Return the steps before configuring: quick checks first, then the packages and libraries that the build expects."""
    steps = [_once(f"ocloc-{name}", ["ocloc", "ids", name]) for name in dict.fromkeys(build.options.xpu_arch)]
    tools = [name for name in ("cmake", "ninja") if name not in build.versions]
    tests = REQUIREMENTS_FOR_TESTS if build.options.kind == "editable" else ()
    steps += venv.create_own(build, [*REQUIREMENTS, *REQUIREMENTS_AT_RUN_TIME, *tests, *tools])
    if "libuv" in build.versions:
        flags = ["-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF", f"-DCMAKE_INSTALL_PREFIX={LIBUV}"]
        steps.append(_once("libuv-configure", ["cmake", "-S", "@{libuv}", "-B", f"{LIBUV}-build", *flags]))
        steps.append(_once("libuv-install", ["cmake", "--build", f"{LIBUV}-build", "--target", "install"]))
    return steps


def _python_package(build: Build[PyTorchOptions], cache: dict[str, str]) -> Step:
    """Return the step that calls PyTorch's back end.

    setup.py builds in the folder as it is; scikit-build-core configures again, and so gets the variables too.
    """
    python, editable = venv.python(venv.OWN), build.options.kind == "editable"
    flag = "--config-settings" if editable else "--config-setting"
    direct = {name: value for name, value in cache.items() if name not in _SET_BY_BACK_ENDS}
    settings = [f"{flag}=cmake.define.{name}={value}" for name, value in direct.items()]
    step = Step("install", cwd="@{source}", rerun="on-edit", timeout=build.options.timeout)
    step = replace(step, action=Compile(_TREE, replaces=pytorch_tree.INSTALLED))
    if editable:
        argv = [python, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "-v", *settings, "-e", "."]
        return replace(step, argv=argv)
    argv = [python, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check", "--outdir", _AS_BUILT]
    return replace(
        step,
        name="wheel",
        argv=[*argv, *settings],
        env={"DIST_EXTRA_CONFIG": "@{files}/setuptools.cfg"},
        remove=[venv.WHEELS, _AS_BUILT, _STAGED],
        makes=[f"{venv.WHEELS}/*.whl"],
        after=[FinishWheels(_AS_BUILT, _bundling(build), "windows", library_folder="torch/lib")],
    )


def _bundling(build: Build[PyTorchOptions]) -> Bundling:
    """Return which libraries to bundle. An XPU build bundles none, as it takes Intel's DLLs from Intel's wheels."""
    return "none" if device(build) == "xpu" else "all"


def _building(build: Build[PyTorchOptions], cache: dict[str, str]) -> list[Step]:
    """Return the steps that configure and build.

    winchain calls CMake itself, because setup.py hands it only some variables.
    """
    options, flags = build.options, [f"-D{name}={value}" for name, value in cache.items()]
    configure = _once("configure", ["cmake", "-S", "@{source}", "-B", _TREE, *flags])
    configure = replace(configure, makes=[f"{_TREE}/build.ninja"], timeout=options.timeout, action=Configure(_TREE))
    if options.kind != "libtorch" and not options.targets:
        return [configure, _python_package(build, cache)]
    steps = [configure, Step("build", [*_NINJA, *options.targets], timeout=options.timeout, action=Compile(_TREE))]
    if options.targets:
        return steps
    install = Step("install", ["cmake", "--install", _TREE], remove=["@{out}/libtorch"], rerun="on-edit")
    return [*steps, replace(install, action=Install(_TREE))]


def _tests(build: Build[PyTorchOptions], blas: str) -> list[Step]:
    options, gpu = build.options, device(build)
    steps, patterns = [], pytorch_settings.cpp_tests(build)
    if patterns:
        programs = Compile(_TREE, outputs=[f"bin/{pattern.removesuffix('.exe')}.exe" for pattern in patterns])
        steps.append(Step("cpp-build", _NINJA, "test", timeout=options.timeout, essential=True, action=programs))
    for name, which, needs in [("cpp", "cpu", None), *([("cpp-gpu", "gpu", gpu)] if gpu else [])] if patterns else ():
        argv = ["python", "@{files}/gtests.py", f"{_TREE}/bin", f"@{{out}}/tests/{name}.xml", which, *patterns]
        steps.append(
            Step(name, argv, "test", junit=f"tests/{name}.xml", timeout=options.test_timeout, gpu=needs, skip_code=77)
        )
    if options.kind != "libtorch" and not options.targets:
        where = venv.OWN if options.kind == "editable" else venv.FOR_TESTS
        if options.kind == "wheel":
            steps.append(venv.for_tests(build, REQUIREMENTS_FOR_TESTS))
        smoke = venv.pytest(build, "smoke", where, venv.alone("@{files}", "torch_smoke.py"), None, options.test_timeout)
        smoke = replace(smoke, env={**smoke.env, "EXPECT_DEVICE": gpu or "cpu", "EXPECT_BLAS": blas})
        steps.append(venv.as_a_user(build, smoke) if options.kind == "wheel" else smoke)
        if options.python_tests:
            files = venv.alone("@{source}/test", *options.python_tests)
            only = build.test_filter or options.test_filter
            steps.append(venv.pytest(build, "python", where, files, only, options.test_timeout))
    return [replace(step, skip=build.cannot_run) for step in steps]


def _path(build: Build[PyTorchOptions]) -> list[str]:
    """Return the folders of the tools and DLLs that programs in the build folder need."""
    folders = ["@{build}/build-env/@{scripts}"]
    if "libuv" in build.versions:
        folders.append(f"{LIBUV}/bin")
    if device(build) == "xpu":
        folders.append(f"@{{oneapi}}/{series(build.versions['oneapi'])}/bin")  # MKL's for SYCL, and PTI's
    return folders


def _cache(build: Build[PyTorchOptions], env: Mapping[str, str]) -> dict[str, str]:
    """Return CMake's variables: the toolchain's, those that PyTorch's back ends would take from the environment, and then the user's."""
    options = build.options
    return {
        **build.defines,
        "CMAKE_BUILD_TYPE": options.build_type,
        "CMAKE_INSTALL_PREFIX": "@{out}/libtorch" if options.kind == "libtorch" else "@{source}/torch",
        "Python_EXECUTABLE": venv.python(venv.OWN),
        "BUILD_PYTHON": "OFF" if options.kind == "libtorch" else "ON",
        **pytorch_settings.for_cmake({**env, **passed_inputs(build.public), **build.env}),
        **required_features.DEFINE,
        **cmake.spelt(options.defines),
    }


def _work(build: Build[PyTorchOptions]) -> Work:
    options = build.options
    build.need_msvc()
    build.need("python", *(("cmake", "ninja") if "requirements" in build.versions else ()))
    if build.machines.other_processor:
        raise build.refuse(
            "PyTorch runs what it compiles, so it is built for arm64 only on Arm.",
            "Use --on with an Arm host.",
        )
    gpu, defines = device(build), cmake.untyped(cmake.spelt(options.defines))
    forwarded = {name: value for name, value in defines.items() if name.startswith(pytorch_settings.FORWARDED)}
    env = pytorch_settings.variables(build) | pytorch_packaging.variables(build) | forwarded
    cache = _cache(build, env)
    runtime = pytorch_packaging.runtime(build) if options.kind == "wheel" and build.phase == "test" else []
    lacking = venv.lacking(build, runtime, "the test of an XPU wheel")
    if gpu == "xpu" and "git" not in build.versions:
        lacking = build.refuse("the XPU build clones torch-xpu-ops, and needs git.", 'Add git = "*" to the toolchain.')
    return Work(
        [*_prerequisites(build), *_building(build, cache), *_tests(build, env.get("BLAS", ""))],
        {} if options.targets else _ARTIFACTS[options.kind],
        env | venv.pip_env(build),
        common.script("torch_smoke.py")
        | common.script("gtests.py")
        | {"setuptools.cfg": f"[build]\nbuild_base = {_STAGED}\n"}
        | pytorch_packaging.files(build, {**env, **build.env}),
        paths={"PATH": _path(build)},
        pass_env=venv.pass_env(build),
        helpers=venv.tools(build),
        # Past 52 characters, an XPU build makes CMake run again until Ninja gives up (pytorch/pytorch#134956).
        checks=[
            *common.checks(60 if gpu else 30, 52 if gpu == "xpu" else 100, _TREE, submodules=False),
            *pytorch_tree.checks(cmake.untyped(cache)),
            *common.onednn_fault(build, "@{source}/third_party/ideep/mkl-dnn"),
        ],
        notes=[note] if (note := pytorch_settings.unfit_magma(build)) else [],
        unpinned=venv.unpinned(build),
        prove="once",
        patches_itself=True,
        lacking=lacking,
        folders=[_TREE],
        generator=options.kind,
        job_memory=(options.job_memory_gb or (6 if gpu else 3)) * 2**30,
        cmake={name: value for name, value in cache.items() if name not in required_features.DEFINE},
        bundling=_bundling(build),
        is_reproducible=False,
        scripts_read=pytorch_tree.SCRIPTS_READ,
        writes=pytorch_tree.WRITES,
    )


RECIPE = Recipe(PyTorchOptions, _work, parts=("targets",))
