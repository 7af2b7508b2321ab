pkgward_library(judge
  PUBLIC pkgward_pipeline pkgward_policy pkgward_registry
  PRIVATE pkgward_base nlohmann_json::nlohmann_json PkgConfig::ARCHIVE PkgConfig::RE2)
