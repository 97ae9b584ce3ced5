"""CMake projects that several tests build."""

USES_ANSWER = """
project(p C)
find_library(ANSWER answer REQUIRED)
add_executable(app app.c)
target_link_libraries(app ${ANSWER})
install(TARGETS app)
enable_testing()
add_test(NAME answer COMMAND app)
"""
ONE_PROGRAM = "project(p C)\nenable_testing()\nadd_executable(m m.c)\nadd_test(NAME m COMMAND m)\ninstall(TARGETS m)\n"
USES_V = '#include "v.h"\nint main(void) { return V; }'
LIBRARIES = {
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.21)
project(p C CXX)
enable_testing()
set(CMAKE_WINDOWS_EXPORT_ALL_SYMBOLS ON)
add_library(shared SHARED shared.cpp)
add_library(static STATIC static.c)
add_executable(m m.c)
target_link_libraries(m shared static)
add_test(NAME m COMMAND m)
configure_file(p.pc.in p.pc @ONLY)
configure_file(p-config.in p-config @ONLY)
install(TARGETS m shared static EXPORT p)
install(EXPORT p DESTINATION lib/cmake)
install(FILES ${CMAKE_BINARY_DIR}/p.pc DESTINATION lib/pkgconfig)
install(PROGRAMS ${CMAKE_BINARY_DIR}/p-config TYPE BIN)
""",
    "shared.cpp": '#include <stdexcept>\nextern "C" int shared() { try { throw std::runtime_error(__FILE__); } catch (...) { return 0; } }',
    "static.c": "const char *built(void) { return __DATE__ __FILE__; }",
    "m.c": "int shared(void);\nconst char *built(void);\nint main(void) { return shared() + !built(); }",
    "p.pc.in": "prefix=@CMAKE_INSTALL_PREFIX@\nName: p\nDescription: p\nVersion: 1\nLibs: -L${prefix}/lib -lshared\n",
    "p-config.in": '#!/bin/sh\necho "@CMAKE_INSTALL_PREFIX@"\n',
}
