"""oneDNN, with its CPU and GPU runtimes."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from winchain.config.typed import Shape
from winchain.plan import Check
from winchain.recipes import cmake, reproducible, results
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.recipes.upstream import common

# Its custom commands embed the GPU kernels, and copy the inputs of its tests.
SCRIPTS_READ = ("cmake", "scripts", "src/gpu", "tests/benchdnn/inputs")
_GPU_TESTS = "_gpu$|^gpu-"


@dataclass(frozen=True)
class OneDnnOptions(cmake.CMakeOptions):
    cpu_runtime: Literal["OMP", "TBB", "SEQ", "THREADPOOL", "SYCL", "NONE"] = "OMP"
    gpu_runtime: Literal["NONE", "OCL", "SYCL"] = "NONE"
    library: Literal["SHARED", "STATIC"] = "SHARED"
    workload: Literal["TRAINING", "INFERENCE"] = "TRAINING"
    primitives: tuple[Annotated[str, Shape(r"[A-Z_]+", "a primitive such as MATMUL")], ...] = ("ALL",)
    cpu_isa: Literal["ALL", "SSE41", "AVX2", "AVX512", "AMX"] = "ALL"
    graph: bool = True
    tests: bool = True
    examples: bool = False
    test_set: Literal["SMOKE", "CI", "NIGHTLY"] = "SMOKE"
    bundle: results.Bundle = "all"


def _runtimes(build: Build[OneDnnOptions]) -> dict[str, str]:
    """Refuse runtimes that cannot go together, and return the variables that the chosen ones need."""
    cpu, gpu = build.options.cpu_runtime, build.options.gpu_runtime
    if cpu == gpu == "NONE" or (cpu == "SYCL" and gpu != "SYCL"):
        raise build.refuse(f"oneDNN cannot have the runtimes {cpu} and {gpu}.", "Change one of them.", "gpu-runtime")
    env = cmake.env(build)
    if gpu != "NONE":
        build.need("oneapi", because="a GPU runtime")
    if "SYCL" in (cpu, gpu) and build.options.generator != "ninja":
        raise build.refuse("SYCL builds only with Ninja.", 'Remove generator = "vs".', "generator")
    if cpu == "TBB" and not build.provided.sycl:
        build.need("mkl", because="TBB, which comes with mkl and with oneapi,")
        env["TBBROOT"] = "@{mkl}/Library" if build.machines.for_windows else "@{mkl}"
    return env


def _plain_paths(options: OneDnnOptions) -> list[Check]:
    """Return checks against spaces in paths, which the rule that embeds the GPU kernels garbles by quoting them twice."""
    fix = "oneDNN cannot generate its GPU kernels there. Move the source, or set WINCHAIN_WORK, to a path without one."
    folders = () if options.gpu_runtime == "NONE" else ("@{source}", "@{build}")
    return [Check("no-space", folder, fix, only_with="@{source}/cmake/gen_gpu_kernel.cmake") for folder in folders]


def _work(build: Build[OneDnnOptions]) -> Work:
    options, env = build.options, _runtimes(build)
    own: dict[str, str | bool] = {
        "DNNL_CPU_RUNTIME": options.cpu_runtime,
        "DNNL_GPU_RUNTIME": options.gpu_runtime,
        "DNNL_LIBRARY_TYPE": options.library,
        "DNNL_ENABLE_WORKLOAD": options.workload,
        "DNNL_ENABLE_PRIMITIVE": ";".join(options.primitives),
        "DNNL_ENABLE_PRIMITIVE_CPU_ISA": options.cpu_isa,
        "ONEDNN_BUILD_GRAPH": options.graph,
        "DNNL_BUILD_TESTS": options.tests,
        "DNNL_BUILD_EXAMPLES": options.examples,
    }
    if options.tests:  # on Windows, tests/benchdnn/CMakeLists.txt gives CTest its tests only in a build for CI
        own |= {"DNNL_BUILD_FOR_CI": True, "DNNL_TEST_SET": options.test_set}
    # Its tests use the form of add_test that CMake gives no emulator.
    defines = cmake.variables(
        build, own | reproducible.defines(build) | build.launcher.variable("DNNL_TARGET_EMULATOR")
    )
    steps = [cmake.configure(build, defines, own=own), cmake.compile_all(build), cmake.install(build)]
    if options.tests or options.examples:
        if options.cpu_runtime != "NONE":
            steps.append(cmake.ctest(build, but=_GPU_TESTS))
        if options.gpu_runtime != "NONE":
            steps.append(replace(cmake.ctest(build, "ctest-gpu", only=_GPU_TESTS), gpu="xpu"))
    return Work(
        steps,
        {"install": "install"},
        env | common.old_submodules(build),
        reproducible.files(build),
        bundling=results.bundling(options.bundle),
        scripts_read=SCRIPTS_READ,
        paths={"PATH": ["@{build}/src", f"@{{build}}/src/{options.build_type}"]} if build.machines.on_windows else {},
        checks=[*common.checks(5, 120), *common.onednn_fault(build, "@{source}"), *_plain_paths(options)],
        generator=options.generator,
        prove="once",
        job_memory=2**31,
        cmake=defines,
    )


RECIPE = Recipe(OneDnnOptions, _work)
