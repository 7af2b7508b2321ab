pkgward_library(policy PUBLIC pkgward_verdict PRIVATE pkgward_lockfile pkgward_model pkgward_report PkgConfig::TOML)
