"""conda-forge's GCC: MinGW-w64 for Windows, from any machine, or the native one for a Linux host."""

from dataclasses import replace

from winchain import store
from winchain.components.component import FeedPolicy, Proof, Request
from winchain.components.packages import Conda
from winchain.config.pins import File, Pin
from winchain.config.versions import series
from winchain.plan import Check, Probe, Runtime
from winchain.toolchain.description import BinaryTools, Compiler, Linker, Machines, Setup

_THREADS = "libwinpthread"
# Its specs file names that folder without quotes.
_PLAIN_FOLDER = Check(
    "no-space",
    "@{gcc}",
    "GCC for Linux cannot link from there. Set WINCHAIN_CACHE, or the host's root, to another path.",
)


def triple(machines: Machines) -> str:
    if machines.for_windows:
        return "x86_64-w64-mingw32"
    return f"{'x86_64' if machines.platform == 'linux-64' else 'aarch64'}-conda-linux-gnu"


def _prefix(machines: Machines) -> str:
    return "@{gcc}/Library" if machines.on_windows else "@{gcc}"


def _threads_header(pin: Pin, platform: str) -> File | None:
    """Return the cross compiler's package of headers for threads, if the pin lacks their DLL, which OpenMP imports."""
    files = pin.files_for(platform) if platform == "linux-64" else ()
    headers = next((file for file in files if (file.name or "").endswith("-winpthreads-git")), None)
    return None if any(file.name == _THREADS for file in files) else headers


class Gcc(Conda):
    name = "gcc"
    compiler = True
    disk = 1
    follows_target = True
    dll_names = "libgomp-*.dll libstdc++-*.dll libgcc_s_*.dll libwinpthread-*.dll libatomic-*.dll libquadmath-*.dll"

    def package(self, request: Request, platform: str) -> str:
        return f"gxx_impl_{'win-64' if request.target == 'windows' else platform}"

    def gap(self, pin: Pin, platform: str) -> str | None:
        return _THREADS if _threads_header(pin, platform) else super().gap(pin, platform)

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        pin = super().fill(pin, request, platform, policy)
        headers = _threads_header(pin, platform)
        if not headers:
            return pin
        found = store.channels.solve(request.settings.channel, [f"{_THREADS} >={headers.version}"], "win-64")
        threads = [replace(file, platform=platform) for file in found if file.name == _THREADS]
        return replace(pin, files=tuple(sorted([*pin.files, *threads], key=lambda file: file.platform or "")))

    def probes(self, pin: Pin, machines: Machines) -> tuple[Probe, ...]:
        argv = (f"{_prefix(machines)}/bin/{triple(machines)}-g++@{{exe}}", "-dumpfullversion")
        return (Probe("gcc", pin.version, r"(\d+\.\d+\.\d+)", argv),)

    def release_notes(self, pin: Pin) -> str:
        return f"https://gcc.gnu.org/gcc-{series(pin.version, 1)}/changes.html"

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        prefix, tool = _prefix(machines), triple(machines)
        # Names, not paths: CMake splits CC at its first space.
        compiler = Compiler(f"{tool}-gcc", f"{tool}-g++", "gnu", pin.version, f"{prefix}/bin")
        env = compiler.env | {"PKG_CONFIG_LIBDIR": "@{null}"}  # pkg-config would offer this machine's libraries
        path = [f"{prefix}/bin"]
        resource_compiler = None
        if machines.for_windows:
            link_flags = ["-Wl,--no-insert-timestamp,--disable-auto-image-base"]  # that is a hash of the output's path
            path.append(f"{prefix}/{tool}/lib")  # libgomp-1.dll and the other runtimes
            resource_compiler = f"{prefix}/bin/{tool}-windres@{{exe}}"
        else:
            env["LDSHARED"] = f"{tool}-gcc -shared"
            # The compiler's own libstdc++ and libgomp are newer than the system's. Its linker looks for a
            # library's dependencies only inside its sysroot, so it must not insist on finding them.
            link_flags = ["-Wl,--allow-shlib-undefined"]
        libraries = [f"{prefix}/{tool}/lib", "@{gcc}/Library/bin"] if machines.for_windows else [f"{prefix}/lib"]
        sysroot = f"{prefix}/{tool}/sysroot/usr"
        # Its own packages hold only the exception to the GPL, and not the GPL.
        licences = [f"{prefix}/share/licenses/gcc/*", "@{gcc}/licenses/binutils_impl_*/COPYING3"]
        linkers = {series(file.version or "") for file in pin.files if file.name == "ld_impl_win-64"}
        return Setup(
            env=env,
            paths={  # CMake looks in no system folder, and so not in these either
                "PATH": path,
                "CMAKE_INCLUDE_PATH": [f"{sysroot}/include"],
                "CMAKE_LIBRARY_PATH": [f"{sysroot}/lib"],
            },
            probes=self.probes(pin, machines),
            runtimes=[Runtime(self.name, libraries, licences, has_symbols=True)],
            places={"binutils": f"{prefix}/{tool}/bin"},
            link_flags=link_flags,
            run_paths=[] if machines.for_windows else libraries,
            checks=[] if machines.for_windows else [_PLAIN_FOLDER],
            cxx=compiler,
            abi="mingw" if machines.for_windows else "linux",
            binary_tools=BinaryTools(f"{tool}-ar", f"{tool}-ld", resource_compiler, f"{tool}-strip", f"{tool}-ranlib"),
            linker=Linker(linkers, f"GCC with ld {', '.join(sorted(linkers))}"),
        )

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        return [Proof("c++", "cxx.cpp", pin.version), Proof("openmp", "openmp.cpp", pin.version, flags=["-fopenmp"])]
