"""Marian: on the CPU with MKL, on CUDA, or both, and its server."""

from dataclasses import dataclass, replace

from winchain.config.typed import PathText
from winchain.plan import Check, Step
from winchain.recipes import cmake, vcpkg_triplets
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.recipes.upstream import common, required_features

_GENERATIONS = {
    "COMPILE_KEPLER": ("3.5",),
    "COMPILE_MAXWELL": ("5.0", "5.2"),
    "COMPILE_PASCAL": ("6.0", "6.1"),
    "COMPILE_VOLTA": ("7.0",),
    "COMPILE_TURING": ("7.5",),
    "COMPILE_AMPERE": ("8.0",),
    "COMPILE_AMPERE_RTX": ("8.6",),
}
_PROGRAMS = ("marian", "marian-decoder", "marian-scorer", "marian-vocab", "marian-conv")
_BOOST_PORTS = ("boost-asio", "boost-regex", "boost-system")
_FEATURES = {"COMPILE_CUDA": "CUDA_FOUND", "USE_MKL": "MKL_FOUND", "COMPILE_SERVER": "OPENSSL_FOUND"}
_UNLOCKED = (
    "vcpkg's commit fixes the hashes of what it downloads, but those files are in neither the mirror nor the SBOM. "
    "With archives.boost and archives.openssl in the toolchain, vcpkg is not needed."
)
_TRIPLET = "x64-windows-static"
_VCPKG = "@{build}/vcpkg"


@dataclass(frozen=True)
class MarianOptions(cmake.CMakeOptions):
    server: bool = False
    tests: bool = True
    fbgemm: bool | None = None  # with MKL, unless it is said otherwise
    sentencepiece: bool = True
    static_libs: bool = True
    cuda_arch: tuple[common.CudaArch, ...] = ()
    # For the server, on the machine that builds. What these name is not built with the toolchain's vcpkg.
    vcpkg_root: PathText | None = None
    boost_root: PathText | None = None
    openssl_root: PathText | None = None


def _gpu(build: Build[MarianOptions]) -> dict[str, str | bool]:
    chosen = common.cuda_architectures(build, build.options.cuda_arch, ("7.5", "8.0", "8.6"))
    wanted = set(map(common.capability, chosen))
    unknown = wanted.difference(*_GENERATIONS.values())
    if unknown:
        fix = 'Marian compiles for up to "8.6", whose PTX also runs on newer GPUs.'
        raise build.refuse(f"Marian has no switch for {min(unknown)}.", fix, "cuda-arch")
    switches = {switch: bool(wanted.intersection(covered)) for switch, covered in _GENERATIONS.items()}
    return {**switches, "CUDA_TOOLKIT_ROOT_DIR": "@{cuda}"} if wanted else {}


def _vcpkg(ports: list[str]) -> list[Step]:
    """Return the steps that install ports.

    Each project gets a copy of vcpkg, because that writes into its own folder.
    """
    everything = dict.fromkeys(["@{vcpkg}/*", "@{vcpkg}/.vcpkg-root"], _VCPKG)
    triplets = [f"-DVCPKG_TARGET_TRIPLET={_TRIPLET}", "-DVCPKG_HOST_TRIPLET=x64-windows"]
    install = [f"{_VCPKG}/vcpkg", "install", f"--overlay-triplets={vcpkg_triplets.FOLDER}", "--triplet", _TRIPLET]
    return [
        Step("vcpkg-copy", phase="configure", rerun="on-change", remove=[_VCPKG], copy=everything, makes=[_VCPKG]),
        Step(
            "vcpkg-bootstrap",
            [f"{_VCPKG}/bootstrap-vcpkg.bat", "-disableMetrics"],
            "configure",
            _VCPKG,
            rerun="on-change",
        ),
        Step(
            "vcpkg-triplets",
            ["cmake", *triplets, "-P", f"@{{files}}/{vcpkg_triplets.FILE}"],
            "configure",
            rerun="on-change",
        ),
        Step("vcpkg-install", [*install, *ports], "configure", _VCPKG, rerun="on-change"),
    ]


def _server(build: Build[MarianOptions]) -> tuple[dict[str, str | bool], list[Step], list[Check]]:
    """Return the defines, steps and checks for Boost and OpenSSL.

    They come from the user's folders or locked archives, or else the user's vcpkg, or else the toolchain's.
    """
    options = build.options
    boost = options.boost_root or ("@{boost}" if "boost" in build.versions else None)
    openssl = options.openssl_root or ("@{openssl}" if "openssl" in build.versions else None)
    roots = {"BOOST_ROOT": boost, "OPENSSL_ROOT_DIR": openssl}
    own: dict[str, str | bool] = {name: folder for name, folder in roots.items() if folder}
    checks = [Check("exists", str(folder), "Correct the project's options.") for folder in own.values()]
    own |= {"OPENSSL_USE_STATIC_LIBS": True, "OPENSSL_MSVC_STATIC_RT": True}
    ports = [*(() if boost else _BOOST_PORTS), *(() if openssl else ["openssl"])]
    if not ports:
        return own, [], checks
    script = f"{options.vcpkg_root or _VCPKG}/scripts/buildsystems/vcpkg.cmake"
    own |= {"CMAKE_TOOLCHAIN_FILE": script, "VCPKG_TARGET_TRIPLET": _TRIPLET}
    if options.vcpkg_root:  # it is the user's, so nothing is installed into it
        fix = f"Run `vcpkg install --triplet {_TRIPLET} {' '.join(ports)}` there."
        shares = (f"{options.vcpkg_root}/installed/{_TRIPLET}/share/{port}" for port in ports)
        return own, [], [*checks, *(Check("exists", share, fix) for share in shares)]
    build.need("vcpkg", because="marian-server, without boost-root and openssl-root,")
    return own, _vcpkg(ports), checks


def _work(build: Build[MarianOptions]) -> Work:
    options, cpu, cuda = build.options, "MKL" in build.provided.blas, bool(build.provided.cuda)
    build.need_msvc()
    build.need("git")
    if not (cpu or cuda):
        raise build.refuse("Marian needs mkl, cuda or both.", "Add one to the toolchain, and run `winchain lock`.")
    if cpu and not any(file.name == "mkl-static" for file in build.pins["mkl"].files):
        raise build.refuse("Marian links MKL statically.", 'Write mkl = { version = "...", static = true }, and lock.')
    if options.build_type not in ("Release", "Debug"):
        raise build.refuse("Marian sets MSVC's flags only for Release and Debug.", "Use one of them.", "build-type")
    own: dict[str, str | bool] = {
        "COMPILE_CPU": cpu,
        "USE_MKL": cpu,
        "COMPILE_CUDA": cuda,
        "COMPILE_SERVER": options.server,
        "COMPILE_TESTS": options.tests,
        "USE_FBGEMM": cpu if options.fbgemm is None else options.fbgemm,
        "USE_SENTENCEPIECE": options.sentencepiece,
        "USE_STATIC_LIBS": options.static_libs,
        **dict.fromkeys(("USE_MPI", "USE_NCCL", "USE_DOXYGEN"), False),
        **_gpu(build),
    }
    given = cmake.untyped(cmake.spelt(options.defines))
    server = common.is_on(given.get("COMPILE_SERVER", options.server))
    checks, steps = common.checks(15, 100), list[Step]()
    if server:
        libraries, steps, more = _server(build)
        own, checks = own | libraries, checks + more
    defines = cmake.variables(build, own)
    asked = [name for name, value in own.items() if value or name not in _GENERATIONS]  # it reads only its CUDA's
    values = cmake.untyped(defines)
    if common.is_on(values["USE_FBGEMM"]) and not common.is_on(values["USE_STATIC_LIBS"]):
        raise build.refuse("on Windows FBGEMM can only be static.", "Set fbgemm = false, or static-libs = true.")
    programs = [f"{name}.exe" for name in ((*_PROGRAMS, "marian-server") if server else _PROGRAMS)]
    folder = "@{build}" if options.generator == "ninja" else f"@{{build}}/{options.build_type}"
    # Without OpenSSL, Marian only warns and leaves the server out.
    expected = [] if options.targets else [f"@{{out}}/bin/{name}" for name in programs]
    steps += [
        cmake.configure(build, required_features.DEFINE | defines, own=asked),
        cmake.compile_all(build),
        Step("collect", remove=["@{out}/bin"], copy={f"{folder}/marian*.exe": "@{out}/bin"}, makes=expected),
    ]
    if options.tests:  # a CUDA build's test programs hold their GPU cases too
        steps.append(replace(cmake.ctest(build), gpu="cuda" if cuda else None))
    features = {name: found for name, found in _FEATURES.items() if common.is_on(values[name])}
    uses_vcpkg = any(step.name == "vcpkg-install" for step in steps)
    return Work(
        steps,
        {"programs": "bin"},
        common.old_submodules(build),
        required_features.files(features) | (vcpkg_triplets.files(build) if uses_vcpkg else {}),
        checks=checks,
        notes=[_UNLOCKED] if uses_vcpkg else [],
        prove="once",
        patches_itself=True,
        is_reproducible=False,
        spared=["vcpkg", "winchain-triplets"] if uses_vcpkg else [],
        reads_git=True,
        generator=options.generator,
        job_memory=3 * 2**30,
        cmake=defines,
        programs=programs,
    )


RECIPE = Recipe(MarianOptions, _work)
