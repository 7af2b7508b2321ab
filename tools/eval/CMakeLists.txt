pkgward_library(eval PUBLIC pkgward_scan PRIVATE PkgConfig::ARCHIVE nlohmann_json::nlohmann_json)
