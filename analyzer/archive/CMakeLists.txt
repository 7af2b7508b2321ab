pkgward_library(archive PUBLIC pkgward_support PRIVATE PkgConfig::ARCHIVE)
