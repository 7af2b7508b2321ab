find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pkgward ${sources})
target_link_libraries(pkgward PRIVATE
  CLI11::CLI11
  pkgward_cases
  pkgward_detonate
  pkgward_eval
  pkgward_manual
  pkgward_gate
  pkgward_report
  pkgward_sandbox
  pkgward_install
  pkgward_mirror
  pkgward_scan
)
set_target_properties(pkgward PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Parsing spends much of its time in malloc. The sanitizers bring an allocator of their own.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  find_package(mimalloc REQUIRED)
  target_link_libraries(pkgward PRIVATE mimalloc)
  target_compile_definitions(pkgward PRIVATE PKGWARD_MIMALLOC)
endif()
