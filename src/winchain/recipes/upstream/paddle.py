"""PaddlePaddle's wheel and inference library, for the CPU or CUDA."""

from dataclasses import dataclass, replace

from winchain.components.python import abi_version
from winchain.config.typed import Address
from winchain.config.versions import series
from winchain.plan import Step
from winchain.plan.actions import Compile
from winchain.recipes import cmake, venv
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.recipes.upstream import common, paddle_rules, required_features

STUBGEN = "pybind11-stubgen<3"  # Paddle passes sub_dir to its run(), and 3.0 has no such argument
REQUIREMENTS = ("numpy", "protobuf", "pyyaml", "jinja2", "setuptools", "wheel", STUBGEN, "httpx")
REQUIREMENTS_AT_RUN_TIME = ("pillow", "opt-einsum==3.3.0", "networkx", "typing-extensions", "safetensors")
_ONNX = ("onnxruntime", "paddle2onnx")
_INFERENCE = "paddle_inference_install_dir"


@dataclass(frozen=True)
class PaddleOptions(cmake.CMakeOptions):
    wheel: bool = True
    inference: bool = True
    static_crt: bool = True
    mkl: bool = True
    onemkl: bool = False
    testing: bool = False
    unity: bool = True
    debug_symbols: bool = False
    git_mirror: Address | None = None
    cuda_arch: tuple[common.CudaArch, ...] = ()


def _own(build: Build[PaddleOptions]) -> dict[str, str | bool]:
    options = build.options
    own: dict[str, str | bool] = {
        "WITH_GPU": bool(build.provided.cuda),
        "WITH_PYTHON": options.wheel,
        "ON_INFER": options.inference,
        "MSVC_STATIC_CRT": options.static_crt,
        "WITH_MKL": options.mkl,
        "WITH_ONEMKL": options.onemkl,
        "WITH_TESTING": options.testing,
        "WITH_UNITY_BUILD": options.unity,
        "WITH_WIN_DUMP_DBG": options.debug_symbols,
        "PY_VERSION": series(build.versions["python"]),
        "PYTHON_EXECUTABLE": venv.python(venv.OWN),
        # FindPythonLibs looks beside that program and in the registry, and the locked Python is in neither.
        "PYTHON_INCLUDE_DIR": "@{python}/include",
        "PYTHON_LIBRARY": f"@{{python}}/libs/python{abi_version(build.pins['python']).replace('.', '')}.lib",
    }
    if options.git_mirror:
        own["GIT_URL"] = options.git_mirror.rstrip("/")
    architectures = common.cuda_architectures(build, options.cuda_arch, ("7.5", "8.0", "8.6", "8.9"))
    if architectures:
        build.need("cudnn", because="Paddle with CUDA")
        numbers = " ".join(common.capability(each).replace(".", "") for each in architectures)
        own |= {"CUDA_ARCH_NAME": "Manual", "CUDA_ARCH_BIN": numbers}
        own["CUDA_TOOLKIT_ROOT_DIR"] = "@{cuda}"
        # On Windows, cmake/cudnn.cmake overwrites CUDNN_ROOT with CUDA's folder.
        own |= {"CUDNN_INCLUDE_DIR": "@{cudnn}/include", "CUDNN_LIBRARY": "@{cudnn}/lib/x64/cudnn.lib"}
        own["WITH_PIP_CUDA_LIBRARIES"] = False  # by default the wheel asks for NVIDIA's, in place of the locked ones
    if "tensorrt" in build.versions:
        build.need("cuda", because="TensorRT")
        own |= {"WITH_TENSORRT": True, "TENSORRT_ROOT": "@{tensorrt}"}
    if not set(_ONNX).isdisjoint(build.versions):
        build.need(*_ONNX, because="WITH_ONNXRUNTIME")
        own["WITH_ONNXRUNTIME"] = True
    return own


def _onnx(build: Build[PaddleOptions]) -> list[Step]:
    """Return the steps that put the locked ONNX archives where Paddle looks for them, so that it downloads none."""
    steps = []
    for name in (name for name in _ONNX if name in build.pins):
        settings = build.machines.settings[name]
        if settings.unpack:
            raise settings.place.refuse("Paddle unpacks this archive itself.", "Add unpack = false, and lock.")
        locked = f"@{{{name}}}/{build.pins[name].files[0].filename}"
        wanted = f"@{{source}}/third_party/{name}/Windows/{build.versions[name]}.zip"
        argv = ["cmake", "-E", "copy_if_different", locked, wanted]
        steps.append(Step(name, argv, "configure", rerun="on-change", makes=[wanted]))
    return steps


def _work(build: Build[PaddleOptions]) -> Work:
    options = build.options
    build.need_msvc()
    build.need("git", "python", "cmake")
    defines = cmake.variables(build, own := _own(build))
    values = cmake.untyped(defines)
    for cause, fix in paddle_rules.conflicts(values, build.versions, build.release):
        raise build.refuse(cause, fix, "defines")
    on = paddle_rules.switched_on(values)
    for switch, component in (("WITH_ONEMKL", "mkl"), ("WITH_GPU", "cuda")):
        if switch in on:
            build.need(component, because=switch)
    if on.isdisjoint(("WITH_PYTHON", "ON_INFER")):
        raise build.refuse("nothing would be built.", "Set wheel or inference to true.")
    steps = [
        *venv.create_own(build, [*REQUIREMENTS, *REQUIREMENTS_AT_RUN_TIME]),
        *_onnx(build),
        cmake.configure(build, required_features.DEFINE | defines, own=own),
        # MSBuild's order is reliable only when the third-party code is there first.
        Step(
            "third-party",
            cmake.compile_command(build, "third_party"),
            timeout=options.timeout,
            action=Compile("@{build}"),
        ),
        cmake.compile_all(build),
    ]
    artifacts = {}
    if "ON_INFER" in on:
        artifacts["inference"] = _INFERENCE
        argv, made = cmake.compile_command(build, "inference_lib_dist"), f"@{{out}}/{_INFERENCE}"
        steps.append(Step("inference", argv, remove=[made], copy={f"@{{build}}/{_INFERENCE}": "@{out}"}, makes=[made]))
    if "WITH_PYTHON" in on:
        artifacts["wheel"] = "wheels/*.whl"
        copy = {"@{build}/python/dist/*.whl": venv.WHEELS}
        steps.append(Step("wheel", remove=[venv.WHEELS], copy=copy, makes=[f"{venv.WHEELS}/*.whl"]))
        steps.append(venv.for_tests(build, ["pytest"]))
        smoke = venv.pytest(
            build, "smoke", venv.FOR_TESTS, venv.alone("@{files}", "paddle_smoke.py"), None, options.test_timeout
        )
        smoke = replace(smoke, env={**smoke.env, "EXPECT_DEVICE": "cuda" if "WITH_GPU" in on else "cpu"})
        steps.append(smoke if "WITH_GPU" in on else venv.as_a_user(build, smoke))  # a GPU wheel loads CUDA from PATH
    if "WITH_TESTING" in on:
        steps.append(replace(cmake.ctest(build), gpu="cuda" if "WITH_GPU" in on else None))
    env = venv.pip_env(build) | common.old_submodules(build) | {"PreferredToolArchitecture": "x64"}
    if build.release and build.release.count(".") == 2:  # cmake/version.cmake would add .dev and a date
        env["PADDLE_VERSION"] = build.release
    path = ["@{build}/build-env/@{scripts}"]
    if "tensorrt" in build.versions:
        path += ["@{tensorrt}/lib", "@{tensorrt}/bin"]
    features = {name: condition for name, condition in paddle_rules.FEATURES.items() if name in on}
    return Work(
        steps,
        artifacts,
        env,
        common.script("paddle_smoke.py") | required_features.files(features),
        paths={"PATH": path},
        pass_env=venv.pass_env(build),
        helpers=venv.tools(build),
        checks=common.checks(80 if "WITH_GPU" in on else 40, 60),
        notes=list(paddle_rules.overridden(values)),
        unpinned=venv.unpinned(build),
        prove="once",
        patches_itself=True,
        is_reproducible=False,
        spared=["build-env"],
        lacking=venv.lacking(build, [STUBGEN], "Paddle"),
        needs_tags=True,  # cmake/external/protobuf.cmake checks out v21.12, and others do the like
        reads_git=True,
        generator=options.generator + values["MSVC_STATIC_CRT"],  # third-party code would keep the old runtime
        job_memory=(6 if "WITH_GPU" in on else 3) * 2**30,
        cmake=defines,
    )


RECIPE = Recipe(PaddleOptions, _work)
