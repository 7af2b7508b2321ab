pkgward_library(match PUBLIC pkgward_model pkgward_ecosystem pkgward_verdict PRIVATE PkgConfig::TOML)
