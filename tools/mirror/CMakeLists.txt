# cpp-httplib and libmicrohttpd cannot set a reason phrase, which is all that pip and pnpm print of a refusal.
find_library(CIVETWEB_LIBRARY civetweb REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core)

pkgward_library(mirror
  PUBLIC pkgward_gate
  PRIVATE pkgward_sandbox ${CIVETWEB_LIBRARY} nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::PROMETHEUS PkgConfig::RE2)
pkgward_embed(pkgward_mirror embedded_openapi BASE ${PROJECT_SOURCE_DIR}/schemas
              FILES ${PROJECT_SOURCE_DIR}/schemas/openapi.json)
