pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
pkgward_library(sandbox PUBLIC pkgward_support Threads::Threads
  PRIVATE pkgward_base pkgward_lockfile OpenSSL::SSL PkgConfig::SECCOMP nlohmann_json::nlohmann_json)

# It runs in other programs, so it takes none of this build's flags, such as a sanitizer's.
add_custom_command(
  OUTPUT statx_library.cpp
  COMMAND ${CMAKE_C_COMPILER} -Os -s -shared -fPIC -o statx.so ${CMAKE_CURRENT_SOURCE_DIR}/guest/statx.c
  COMMAND ${CMAKE_COMMAND} -DFUNCTION=statx_library -DINPUT=statx.so -DOUTPUT=statx_library.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_binary.cmake
  DEPENDS guest/statx.c ${PROJECT_SOURCE_DIR}/cmake/embed_binary.cmake
  VERBATIM)
target_sources(pkgward_sandbox PRIVATE statx_library.cpp)
set_source_files_properties(statx_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
