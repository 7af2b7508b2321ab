# Only the headers: the library is loaded by the first request, which keeps it off the start-up path.
find_package(CURL REQUIRED)

pkgward_library(registry
  PUBLIC pkgward_lockfile
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::RE2 Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(pkgward_registry SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
