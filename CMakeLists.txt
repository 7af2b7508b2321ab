cmake_minimum_required(VERSION 3.25)
project(pkgward VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Decides whether an npm or PyPI package may run")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(PKGWARD_TESTS "Build the tests" ON)
option(PKGWARD_FUZZERS "Build the libFuzzer targets; use the preset fuzz" OFF)
option(PKGWARD_BENCHMARKS "Build the benchmarks" OFF)
option(PKGWARD_LIBRARY "Build libpkgward.so and its CMake package" OFF)
if(PKGWARD_LIBRARY)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON CACHE BOOL "")
  # Without this, position-independent code could not inline calls, and the program would be slower.
  set(CMAKE_CXX_VISIBILITY_PRESET hidden CACHE STRING "")
endif()

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)
include(cmake/grammars.cmake)

add_subdirectory(analyzer)
add_subdirectory(tools)
add_custom_target(folder_order COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                  -P ${PROJECT_SOURCE_DIR}/cmake/folder_order.cmake COMMENT "Checking the order of folders" VERBATIM)
add_dependencies(pkgward folder_order)
if(PKGWARD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PKGWARD_TESTS AND PKGWARD_BENCHMARKS)
  add_subdirectory(bench/stages)
endif()
