pkgward_library(ecosystem PUBLIC pkgward_archive PRIVATE PkgConfig::TOML)
