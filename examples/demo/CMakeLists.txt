cmake_minimum_required(VERSION 3.21)
project(ridge VERSION 1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_package(OpenMP REQUIRED)
find_path(MKL_INCLUDE mkl.h REQUIRED)
# Intel's Linux wheels have no libmkl_rt.so without a number.
find_library(MKL_RT NAMES mkl_rt mkl_rt.lib libmkl_rt.so.3 libmkl_rt.so.2 REQUIRED)

add_library(ridge SHARED src/ridge.cpp)
target_include_directories(ridge PUBLIC include PRIVATE "${MKL_INCLUDE}")
target_link_libraries(ridge PRIVATE OpenMP::OpenMP_CXX "${MKL_RT}")

add_executable(ridge-tests tests/tests.cpp)
target_link_libraries(ridge-tests PRIVATE ridge)

enable_testing()
foreach(name kernel-values threads-agree interpolates learns-sine rejects-bad-input)
  add_test(NAME ${name} COMMAND ridge-tests ${name})
endforeach()

install(TARGETS ridge ridge-tests)
install(FILES include/ridge.h TYPE INCLUDE)
