"""Has CTest start a Windows program through Wine, however the test names it.

By itself, CMake puts the emulator only before the name of a target. Projects also write a path, $<TARGET_FILE:name>, or the
old form add_test(name program). CTest reads the tests from scripts, and includes this one first.
"""

_NAME = "through-wine.cmake"
INCLUDE = f"set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES [==[@{{files}}/{_NAME}]==])\n"
# A second definition would make _add_test call itself. The words go on as ${ARGVn}, which keeps empty ones and semicolons.
FILES = {
    _NAME: """\
if(COMMAND _add_test)
  return()
endif()
function(add_test name program)
  get_filename_component(file "${program}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_LIST_DIR}")
  if(NOT EXISTS "${file}" OR IS_DIRECTORY "${file}")
    string(APPEND file ".exe")
  endif()
  set(words [["${program}"]])
  if(file MATCHES "[.]exe$" AND EXISTS "${file}")
    set(wine [==[@{wine}]==])
    set(words [["${wine}" "${file}"]])
  endif()
  set(number 2)
  while(number LESS ARGC)
    string(APPEND words " \\"\\${ARGV${number}}\\"")
    math(EXPR number "${number} + 1")
  endwhile()
  cmake_language(EVAL CODE "_add_test(\\"\\${name}\\" ${words})")
endfunction()
"""
}
