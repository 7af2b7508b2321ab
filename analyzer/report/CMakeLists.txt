pkgward_library(report PUBLIC pkgward_verdict PRIVATE pkgward_model PkgConfig::UTF8PROC)
