pkgward_library(ir PUBLIC pkgward_support)
