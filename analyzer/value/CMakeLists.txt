pkgward_library(value PUBLIC pkgward_model pkgward_ir Boost::headers)
