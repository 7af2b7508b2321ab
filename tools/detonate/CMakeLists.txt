find_package(ZLIB REQUIRED)
pkgward_library(detonate PUBLIC pkgward_install pkgward_report
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::RE2 ZLIB::ZLIB)
file(GLOB_RECURSE helpers CONFIGURE_DEPENDS guest/*.py guest/*.cjs guest/bin/*)
pkgward_embed(pkgward_detonate embedded_guest_files BASE ${CMAKE_CURRENT_SOURCE_DIR}/guest FILES ${helpers})
