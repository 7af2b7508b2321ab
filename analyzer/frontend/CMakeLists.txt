pkgward_library(frontend PUBLIC pkgward_ir PRIVATE tree_sitter PkgConfig::UTF8PROC)
