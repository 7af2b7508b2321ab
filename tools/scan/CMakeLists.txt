pkgward_library(scan PUBLIC pkgward_pipeline pkgward_report Threads::Threads)
