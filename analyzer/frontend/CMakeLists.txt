pkgward_library(frontend PUBLIC pkgward_ir PRIVATE tree_sitter Boost::headers PkgConfig::UTF8PROC)
