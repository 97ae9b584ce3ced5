"""PyTorch, as a wheel, an editable install or libtorch, for the CPU, CUDA, Intel GPUs or Windows on Arm."""

from dataclasses import replace

from winchain.config.versions import series
from winchain.plan import Step
from winchain.recipes import cmake, venv
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.recipes.upstream import common, pytorch_packaging, pytorch_settings, required_features
from winchain.recipes.upstream.pytorch_settings import LIBUV, Options, device

REQUIREMENTS = ("build", "scikit-build-core", "setuptools", "numpy", "pyyaml", "packaging", "requests", "six")
REQUIREMENTS_AT_RUN_TIME = ("filelock", "typing-extensions", "sympy", "networkx", "jinja2", "fsspec")
REQUIREMENTS_FOR_TESTS = ("pytest", "numpy", "expecttest", "hypothesis")
_TREE = "@{source}/build"  # where PyTorch's own tools look for it
_FORWARDED = ("BUILD_", "USE_", "CMAKE_")


def _once(name: str, argv: list[str]) -> Step:
    return Step(name, argv, "configure", rerun="on-change")


def _prerequisites(build: Build[Options]) -> list[Step]:
    """Quick checks first, then what PyTorch's build expects to find."""
    steps = [_once(f"ocloc-{name}", ["ocloc", "ids", name]) for name in dict.fromkeys(build.options.xpu_arch)]
    tools = [name for name in ("cmake", "ninja") if name not in build.versions]
    tests = REQUIREMENTS_FOR_TESTS if build.options.kind == "editable" else ()
    steps += venv.create("build-env", "configure", [*REQUIREMENTS, *REQUIREMENTS_AT_RUN_TIME, *tests, *tools])
    if "libuv" in build.versions:
        flags = ["-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF", f"-DCMAKE_INSTALL_PREFIX={LIBUV}"]
        steps.append(_once("libuv-configure", ["cmake", "-S", "@{libuv}", "-B", f"{LIBUV}-build", *flags]))
        steps.append(_once("libuv-install", ["cmake", "--build", f"{LIBUV}-build", "--target", "install"]))
    return steps


def _python_package(build: Build[Options], defines: dict[str, str]) -> Step:
    python, editable = venv.python("build-env"), build.options.kind == "editable"
    flag = "--config-settings" if editable else "--config-setting"
    direct = required_features.DEFINE | {
        name: value for name, value in defines.items() if not name.startswith(_FORWARDED)
    }
    settings = [f"{flag}=cmake.define.{name}={value}" for name, value in direct.items()]
    if editable:
        argv = [python, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "-v", *settings, "-e", "."]
        return Step("install", argv, cwd="@{source}", rerun="on-edit", timeout=build.options.timeout)
    argv = [python, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check", "--outdir", venv.WHEELS]
    made = [f"{venv.WHEELS}/*.whl"]
    step = Step("wheel", [*argv, *settings], cwd="@{source}", rerun="on-edit", remove=[venv.WHEELS], makes=made)
    return replace(step, timeout=build.options.timeout)


def _building(build: Build[Options], defines: dict[str, str], plain: dict[str, str]) -> list[Step]:
    """`plain` are the variables for calling CMake directly."""
    flags = [f"-D{name}={value}" for name, value in plain.items()]
    configure = replace(_once("configure", ["cmake", "-S", "@{source}", "-B", _TREE, *flags]), cmake_tree=_TREE)
    if build.options.kind == "libtorch":
        argv = ["cmake", "--build", _TREE, "--parallel", "@{jobs}", "--target", "install"]
        return [
            configure,
            Step("build", argv, remove=["@{out}/libtorch"], timeout=build.options.timeout, cmake_tree=_TREE),
        ]
    return [configure, replace(_python_package(build, defines), cmake_tree=_TREE)]


def _tests(build: Build[Options], blas: str) -> list[Step]:
    options, gpu = build.options, device(build)
    steps, patterns = [], pytorch_settings.cpp_tests(build)
    for name, which, needs in [("cpp", "cpu", None), *([("cpp-gpu", "gpu", gpu)] if gpu else [])] if patterns else ():
        argv = ["python", "@{files}/gtests.py", f"{_TREE}/bin", f"@{{out}}/tests/{name}.xml", which, *patterns]
        steps.append(
            Step(name, argv, "test", junit=f"tests/{name}.xml", timeout=options.test_timeout, gpu=needs, skip_code=77)
        )
    if options.kind != "libtorch":
        where = "build-env" if options.kind == "editable" else "test-env"
        if options.kind == "wheel":
            steps += venv.create(where, "test", [f"@{{glob}}{venv.WHEELS}/*.whl", *REQUIREMENTS_FOR_TESTS])
        smoke = venv.pytest(build, "smoke", where, venv.alone("@{files}", "torch_smoke.py"), None, options.test_timeout)
        smoke = replace(smoke, env={**smoke.env, "EXPECT_DEVICE": gpu or "cpu", "EXPECT_BLAS": blas})
        steps.append(venv.as_a_user(build, smoke) if options.kind == "wheel" else smoke)
        if options.python_tests:
            files = venv.alone("@{source}/test", *options.python_tests)
            only = build.test_filter or options.test_filter
            steps.append(venv.pytest(build, "python", where, files, only, options.test_timeout))
    return [replace(step, skip=build.cannot_run) for step in steps]


def _path(build: Build[Options]) -> list[str]:
    """Programs in the build folder need these DLLs."""
    folders = ["@{build}/build-env/@{scripts}"]
    if "libuv" in build.versions:
        folders.append(f"{LIBUV}/bin")
    if device(build) == "xpu":
        folders.append(f"@{{oneapi}}/{series(build.versions['oneapi'])}/bin")  # MKL's for SYCL, and PTI's
    return folders


def _work(build: Build[Options]) -> Work:
    options = build.options
    build.need_msvc()
    build.need("python", *(("cmake", "ninja") if "requirements" in build.versions else ()))
    gpu, defines = device(build), cmake.spelt(options.defines)
    forwarded = {name: value for name, value in cmake.untyped(defines).items() if name.startswith(_FORWARDED)}
    env = pytorch_settings.variables(build) | pytorch_packaging.variables(build) | forwarded
    plain = {
        "CMAKE_BUILD_TYPE": options.build_type,
        "CMAKE_INSTALL_PREFIX": "@{out}/libtorch" if options.kind == "libtorch" else "@{source}/torch",
        "Python_EXECUTABLE": venv.python("build-env"),
        "BUILD_PYTHON": "OFF" if options.kind == "libtorch" else "ON",
        **{
            name: value
            for name, value in env.items()
            if name.startswith((*_FORWARDED, "BLAS", "TORCH_", "INSTALL_TEST"))
        },
        **required_features.DEFINE,
        **defines,
    }
    del plain["CMAKE_GENERATOR"]
    runtime = pytorch_packaging.runtime(build) if options.kind == "wheel" and build.phase == "test" else []
    lacking = venv.lacking(build, runtime, "the test of an XPU wheel")
    if gpu == "xpu" and "git" not in build.versions:
        lacking = build.refuse("the XPU build clones torch-xpu-ops, and needs git.", 'Add git = "*" to the toolchain.')
    return Work(
        [*_prerequisites(build), *_building(build, defines, plain), *_tests(build, env.get("BLAS", ""))],
        {"wheel": {"wheel": "wheels/*.whl"}, "libtorch": {"libtorch": "libtorch"}, "editable": {}}[options.kind],
        env | venv.pip_env(build),
        common.script("torch_smoke.py")
        | common.script("gtests.py")
        | pytorch_packaging.files(build, {**env, **build.env}),
        paths={"PATH": _path(build)},
        pass_env=venv.pass_env(build),
        # Past 52 characters, an XPU build makes CMake run again until Ninja gives up (pytorch/pytorch#134956).
        checks=[
            *common.checks(60 if gpu else 30, 52 if gpu == "xpu" else 100, _TREE),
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
        cmake={name: value for name, value in plain.items() if name not in required_features.DEFINE},
    )


RECIPE = Recipe(Options, _work)
