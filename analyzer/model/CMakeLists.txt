pkgward_library(model PUBLIC pkgward_support PRIVATE PkgConfig::TOML)
