pkgward_library(cases PUBLIC pkgward_archive pkgward_verdict PRIVATE PkgConfig::ARCHIVE)
