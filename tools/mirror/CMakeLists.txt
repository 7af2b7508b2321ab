# Beast parses requests. cpp-httplib and libmicrohttpd cannot set a reason phrase, which is all that pip and pnpm print
# of a refusal, and Debian's CivetWeb has no IPv6.
find_package(ZLIB REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)

pkgward_library(mirror
  PUBLIC pkgward_gate
  PRIVATE pkgward_sandbox Boost::headers nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::PROMETHEUS
          PkgConfig::RE2 ZLIB::ZLIB)
# Beast's names stay out of the other files.
set_source_files_properties(http_message.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
pkgward_embed(pkgward_mirror embedded_openapi BASE ${PROJECT_SOURCE_DIR}/schemas
              FILES ${PROJECT_SOURCE_DIR}/schemas/openapi.json)
