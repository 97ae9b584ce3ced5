"""Makes vcpkg compile its ports with the locked MSVC. By itself it takes the machine's newest Visual Studio.

Only a triplet can say otherwise, so each one that a build uses is laid over by a copy with a few more lines.
https://learn.microsoft.com/vcpkg/users/triplets
"""

from winchain.components import visual_cxx
from winchain.recipes.recipe import Build

FILE = "vcpkg-triplets.cmake"
# vcpkg compares this path with vswhere's as text.
_FOR_VISUAL_STUDIO = r"""
string(REPLACE "/" "\\" VCPKG_VISUAL_STUDIO_PATH [==[@{vs}]==])
set(VCPKG_PLATFORM_TOOLSET <family>)
set(VCPKG_PLATFORM_TOOLSET_VERSION <toolset>)
"""
# With a toolchain file of the triplet's own, vcpkg looks for no Visual Studio, and takes the cl on PATH.
_FOR_UNPACKED_MSVC = """
if(NOT VCPKG_CHAINLOAD_TOOLCHAIN_FILE)
  set(VCPKG_CHAINLOAD_TOOLCHAIN_FILE [==[@{vcpkg}/scripts/toolchains/windows.cmake]==])
endif()
set(VCPKG_LOAD_VCVARS_ENV OFF)
set(VCPKG_PLATFORM_TOOLSET <family>)
list(APPEND VCPKG_ENV_PASSTHROUGH_UNTRACKED PATH INCLUDE LIB LIBPATH)
"""
# vcpkg's binary cache goes by the text of the triplet that it is given, so that holds the original's hash.
_OVERLAY = """\
set(winchain_triplets [==[@{build}/winchain-triplets]==])
foreach(triplet IN ITEMS ${VCPKG_TARGET_TRIPLET} ${VCPKG_HOST_TRIPLET})
  set(winchain_original "")
  set(winchain_stock [==[@{vcpkg}/triplets]==] [==[@{vcpkg}/triplets/community]==])
  foreach(folder IN LISTS VCPKG_OVERLAY_TRIPLETS winchain_stock)
    get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${CMAKE_SOURCE_DIR}")
    if(NOT winchain_original AND NOT folder STREQUAL winchain_triplets AND EXISTS "${folder}/${triplet}.cmake")
      set(winchain_original "${folder}/${triplet}.cmake")
    endif()
  endforeach()
  if(NOT winchain_original)
    message(FATAL_ERROR "There is no vcpkg triplet ${triplet}. Name its folder in the define VCPKG_OVERLAY_TRIPLETS.")
  endif()
  file(SHA256 "${winchain_original}" winchain_hash)
  file(WRITE "${winchain_triplets}/${triplet}.new" "include([==[${winchain_original}]==]) # ${winchain_hash}" [===[
<pinned>]===])
  configure_file("${winchain_triplets}/${triplet}.new" "${winchain_triplets}/${triplet}.cmake" COPYONLY)
endforeach()
list(INSERT VCPKG_OVERLAY_TRIPLETS 0 "${winchain_triplets}")
"""
FOLDER = "@{build}/winchain-triplets"


def _pinned(build: Build[object]) -> str:
    """Return the lines that pin a triplet to the locked MSVC.

    GCC needs none, as its triplets take the compiler on PATH.
    """
    compiler = build.provided.cxx
    if not compiler or compiler.family != "msvc":
        return ""
    lines = _FOR_VISUAL_STUDIO if build.provided.solution else _FOR_UNPACKED_MSVC
    return lines.replace("<family>", visual_cxx.family(compiler.version)).replace("<toolset>", compiler.version)


def files(build: Build[object]) -> dict[str, str]:
    """Return the script that writes the triplets into FOLDER.

    A toolchain file can include it, and `cmake -P` can run it.
    """
    return {FILE: _OVERLAY.replace("<pinned>", _pinned(build))}
