"""The flags with which the same inputs give the same bytes, in any folder and with any store.

Compilers write the paths of their files into what they make, so each has to be told other names for the run's folders.
Wherever it can, winchain tells the compiler itself, which holds for every build system and which sccache does not hash.
"""

from dataclasses import replace

from winchain.plan import PATH_MAP, VENVS
from winchain.plan.actions import BuildInCopy
from winchain.recipes import debug_info, gcc_scripts
from winchain.recipes.recipe import Build, Work

FILE = "reproducible.cmake"
# 1980, the earliest that a zip file can hold. https://reproducible-builds.org/specs/source-date-epoch/
DATE = "315532800"
_MSVC = ("/Brepro", "/experimental:deterministic")
_CHOOSE_COMPILERS = ("CC", "CXX", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_TOOLCHAIN_FILE", "PATH")

_FOR_ALL = """\
include_guard(GLOBAL)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(NOT DEFINED CMAKE_FIND_USE_PACKAGE_REGISTRY)
  set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)
endif()
"""
_FOR_GNU = """\
foreach(language C CXX CUDA)
  set(CMAKE_${language}_ARCHIVE_CREATE "<CMAKE_AR> qcD <TARGET> <LINK_FLAGS> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_APPEND "<CMAKE_AR> qD <TARGET> <LINK_FLAGS> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "<CMAKE_RANLIB> -D <TARGET>")
  # The linker stamps an import library's members with the time, whatever it is told.
  if(WIN32 AND CMAKE_${language}_CREATE_SHARED_LIBRARY)
    list(APPEND CMAKE_${language}_CREATE_SHARED_LIBRARY "\\"${CMAKE_OBJCOPY}\\" -D <TARGET_IMPLIB>")
  endif()
endforeach()
"""
_FOR_MSVC = """\
string(APPEND CMAKE_STATIC_LINKER_FLAGS " /Brepro")
# With /INCREMENTAL, CMake links a new program twice and a known one once, and the program records how often.
if("$ENV{_LINK_}" MATCHES "/INCREMENTAL:NO")
  foreach(kind EXE SHARED MODULE)
    foreach(flags CMAKE_${kind}_LINKER_FLAGS_DEBUG CMAKE_${kind}_LINKER_FLAGS_RELWITHDEBINFO)
      string(REGEX REPLACE "/INCREMENTAL(:YES)?( |$)" "/INCREMENTAL:NO " ${flags} "${${flags}}")
    endforeach()
  endforeach()
endif()
# Otherwise CMake warns of these in every project that has no use for them.
set(winchain_read "${Python_FIND_REGISTRY}${Python3_FIND_REGISTRY}${CMAKE_POLICY_DEFAULT_CMP0141}${CMAKE_SYSTEM_IGNORE_PATH}")
"""
_CL_ONLY = "$<OR:$<COMPILE_LANG_AND_ID:C,MSVC>,$<COMPILE_LANG_AND_ID:CXX,MSVC>>"


def _family(build: Build[object]) -> str | None:
    return build.provided.cxx.family if build.provided.cxx else None


def _folders(build: Build[object], in_copy: bool) -> list[tuple[str, str]]:
    """Return each folder with its new name. The outermost comes first."""
    outer = [("@{source-parent}", ".."), ("@{source}", "."), ("@{tools}", "tools"), ("@{tools-resolved}", "tools")]
    work = [("@{work}/build", "build"), *((f"@{{need-{name}}}", f"needs/{name}") for name in build.needs)]
    # Meson names the sources by their paths from its folder, which lies one level below the build folder.
    inner = [(VENVS, "venvs"), ("@{source-copy}", ".")] if in_copy else [("../@{source-from-build}", ".")]
    return [*outer, *work, *inner]


def _debug_flags(build: Build[object]) -> list[str]:
    return ["-g"] if debug_info.is_wanted(build) else []


def _flags(build: Build[object], in_copy: bool = False) -> list[str]:
    """Return the flags that map the run's folders.

    cl takes the first mapping that fits, and GCC the last. C5048 warns of __DATE__.
    """
    folders = _folders(build, in_copy)
    if _family(build) == "gnu":
        return [*(f"-ffile-prefix-map={old}={new}" for old, new in folders), *_debug_flags(build)]
    # sccache takes an option that it does not know for a second source file, unless that starts with a dash.
    return [*_MSVC, "/wd5048", *(f"-pathmap:@{{native-slashes}}{old}={new}" for old, new in reversed(folders))]


def tells_the_compiler(build: Build[object]) -> bool:
    """Return whether the flags reach the compiler without the build system's help.

    nvcc and icx drive cl in ways of their own.
    """
    provided, defines = build.provided, getattr(build.options, "defines", ())
    if not provided.cxx or provided.cuda or provided.sycl:
        return False
    if _family(build) == "msvc":
        return "_CL_" not in build.passed
    chosen = {*build.env, *build.passed, *(str(name).partition(":")[0] for name in defines)}
    return gcc_scripts.are_possible(build) and chosen.isdisjoint(_CHOOSE_COMPILERS)


def applied_to(work: Work, build: Build[object]) -> Work:
    """Return the work of any recipe with the variables and files that make its results repeat."""
    compiler = build.provided.cxx
    if not (compiler and work.is_reproducible):
        return work
    work = replace(work, env={"SOURCE_DATE_EPOCH": DATE, **work.env})
    if compiler.family == "msvc":  # link.exe reads these after its command line
        link = " ".join([*_MSVC, "/INCREMENTAL:NO", "/PDBALTPATH:%_PDB%"])
        work = replace(work, env={"_LINK_": link, **work.env})
    mapping = _flags(build, in_copy=any(isinstance(step.action, BuildInCopy) for step in work.steps))
    if not tells_the_compiler(build):
        is_gcc_on_windows = compiler.family == "gnu" and build.machines.on_windows
        flags = {"CPPFLAGS": " ".join(f'"{flag}"' for flag in mapping)} if is_gcc_on_windows else {}
        return replace(work, env={**flags, **work.env})
    if compiler.family == "msvc":
        # A variable may hold only 1,024 characters for cl. The mark at the start says that the file is UTF-8.
        lines = "\ufeff" + "".join(f'"{flag}"\n' for flag in mapping)
        return replace(work, files={**work.files, PATH_MAP: lines}, added_env={"_CL_": f'"@@{{files}}/{PATH_MAP}"'})
    # Wine's debugger reads no DWARF 5. With -g0 after it, the first flag does not itself ask for debug information.
    dwarf = ["-gdwarf-4", "-g0"] if build.machines.for_windows else []
    return gcc_scripts.added_to(work, build, [*dwarf, *mapping])


def defines(build: Build[object]) -> dict[str, str]:
    return {"CMAKE_PROJECT_INCLUDE": f"@{{files}}/{FILE}"} if _family(build) else {}


def files(build: Build[object]) -> dict[str, str]:
    """Return the file that `defines` names."""
    family = _family(build)
    if not family:
        return {}
    text = _FOR_ALL + (_FOR_GNU if family == "gnu" else _FOR_MSVC)
    flags = [] if tells_the_compiler(build) else _flags(build)
    condition = "$<COMPILE_LANGUAGE:C,CXX,ASM>" if family == "gnu" else _CL_ONLY
    return {FILE: text + "".join(f"add_compile_options([==[$<{condition}:{flag}>]==])\n" for flag in flags)}


def setuptools_env(build: Build[object]) -> dict[str, str]:
    """Return the flags for a build with setuptools, without the debug information that Python's own flags ask for."""
    flags = [] if tells_the_compiler(build) else [f'"{flag}"' for flag in _flags(build, in_copy=True)]
    if _family(build) == "msvc" and flags and not build.provided.sycl:
        return {"_CL_": " ".join([*flags, *(["/Z7"] if debug_info.is_wanted(build) else [])])}
    if _family(build) != "gnu":
        return {}
    keeps_symbols = debug_info.is_wanted(build) or {"CFLAGS", "CXXFLAGS"} & set(build.env)
    return {"CPPFLAGS": " ".join(flags if keeps_symbols else [*flags, "-g0"])}


def covers_binaries(work: Work, build: Build[object]) -> bool:
    """Return whether no compiler is known to write this machine's folders into what it makes."""
    provided, defines = build.provided, getattr(build.options, "defines", ())
    if provided.cuda or provided.sycl:
        return False
    is_included = FILE in work.files and not any(str(name).startswith("CMAKE_PROJECT_INCLUDE") for name in defines)
    return tells_the_compiler(build) or (is_included and not provided.environment.compiler_cache)
