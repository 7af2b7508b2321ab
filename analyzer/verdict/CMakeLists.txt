pkgward_library(verdict PUBLIC pkgward_support)
