find_package(SQLite3 REQUIRED)

pkgward_library(store PUBLIC pkgward_verdict PRIVATE pkgward_report SQLite::SQLite3)
