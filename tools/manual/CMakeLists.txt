pkgward_library(manual PRIVATE pkgward_support)
