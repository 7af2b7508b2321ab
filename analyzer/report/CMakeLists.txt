pkgward_library(report PUBLIC pkgward_verdict)
