"""The flags with which the same inputs give the same bytes, in any folder and with any store."""

from winchain.recipes.recipe import Build

FILE = "reproducible.cmake"
# 1980, the earliest that a zip file can hold. https://reproducible-builds.org/specs/source-date-epoch/
DATE = "315532800"
_MSVC = ("/Brepro", "/experimental:deterministic")

# CMake quotes these for every shell and compiler, whatever the folders are called.
_FOLDERS = """\
include_guard(GLOBAL)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(NOT DEFINED CMAKE_FIND_USE_PACKAGE_REGISTRY)
  set(CMAKE_FIND_USE_PACKAGE_REGISTRY OFF)
endif()
# The outermost comes first.
get_filename_component(winchain_parent [==[@{source}]==] DIRECTORY)
set(winchain_folders "${winchain_parent}/=../" [==[@{source}=.]==] [==[@{tools}=tools]==])
# sccache hashes these flags, which would tie its entries to one build folder.
if(NOT CMAKE_C_COMPILER_LAUNCHER AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  list(APPEND winchain_folders [==[@{work}/build=build]==] "${CMAKE_BINARY_DIR}=build" <needs>)
endif()
list(REMOVE_ITEM winchain_folders "//=../")
list(REMOVE_DUPLICATES winchain_folders)
"""
_FOR_GNU = """\
foreach(folder IN LISTS winchain_folders)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX,ASM>:-ffile-prefix-map=${folder}>")
endforeach()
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
# cl takes the first mapping that fits, and GCC the last. C5048 is the warning for __DATE__.
# sccache takes an option that it does not know for a second source file, unless that starts with a dash.
_FOR_MSVC = """\
set(winchain_cl "$<OR:$<COMPILE_LANG_AND_ID:C,MSVC>,$<COMPILE_LANG_AND_ID:CXX,MSVC>>")
add_compile_options("$<${winchain_cl}:/Brepro;/experimental:deterministic;/wd5048>")
list(REVERSE winchain_folders)
foreach(folder IN LISTS winchain_folders)
  string(REPLACE "/=../" "=.." folder "${folder}")
  string(REPLACE "/" "\\\\" folder "${folder}")
  add_compile_options("$<${winchain_cl}:-pathmap:${folder}>")
endforeach()
string(APPEND CMAKE_STATIC_LINKER_FLAGS " /Brepro")
# Otherwise CMake warns of these in every project that does not look for Python.
set(winchain_read "${Python_FIND_REGISTRY}${Python3_FIND_REGISTRY}")
"""


def _family(build: Build[object]) -> str | None:
    return build.provided.cxx.family if build.provided.cxx else None


def defines(build: Build[object]) -> dict[str, str]:
    return {"CMAKE_PROJECT_INCLUDE": f"@{{files}}/{FILE}"} if _family(build) else {}


def files(build: Build[object]) -> dict[str, str]:
    family = _family(build)
    if not family:
        return {}
    needs = " ".join(f"[==[@{{need-{name}}}=needs/{name}]==]" for name in build.needs)
    return {FILE: _FOLDERS.replace("<needs>", needs) + (_FOR_GNU if family == "gnu" else _FOR_MSVC)}


def env(build: Build[object]) -> dict[str, str]:
    variables = {"SOURCE_DATE_EPOCH": DATE}
    if _family(build) == "msvc":  # link.exe reads these after its command line
        variables["_LINK_"] = " ".join([*_MSVC, "/INCREMENTAL:NO", "/PDBALTPATH:%_PDB%"])
    return variables


def setuptools_env(build: Build[object], copy: str) -> dict[str, str]:
    """pip keeps a build's requirements in a folder of a random name, which debug information would hold."""
    folders = {copy: ".", "@{tools}": "tools"}
    if _family(build) == "msvc" and not build.provided.sycl:
        return {"_CL_": " ".join([*_MSVC, "/wd5048", *(f'"/pathmap:{old}={new}"' for old, new in folders.items())])}
    if _family(build) != "gnu":
        return {}
    flags = [f'"-ffile-prefix-map={old}={new}"' for old, new in folders.items()]
    return {"CPPFLAGS": " ".join(flags if {"CFLAGS", "CXXFLAGS"} & set(build.env) else [*flags, "-g0"])}


def covers_binaries(build: Build[object]) -> bool:
    """Whether no compiler is known to write this machine's folders into what it makes."""
    provided = build.provided
    return not (provided.cuda or provided.sycl or provided.environment.compiler_cache)
