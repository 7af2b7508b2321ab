find_package(GTest REQUIRED)

# Makes the sources of this folder the test program <name>_test, linked with the remaining arguments.
function(pkgward_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE pkgward_options GTest::gmock GTest::gtest_main ${ARGN})
  target_compile_definitions(${name}_test PRIVATE PKGWARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising the tests' own code would double their build time and gain nothing.
  target_compile_options(${name}_test PRIVATE -O0)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
