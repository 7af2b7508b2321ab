pkgward_library(txtar PUBLIC pkgward_archive PRIVATE PkgConfig::ARCHIVE)
