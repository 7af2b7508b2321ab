find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stages_bench ${sources})
target_link_libraries(stages_bench PRIVATE
  benchmark::benchmark_main pkgward_frontend pkgward_pipeline pkgward_report pkgward_cases)
set_target_properties(stages_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
