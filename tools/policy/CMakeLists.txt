pkgward_library(policy PUBLIC pkgward_verdict PRIVATE pkgward_lockfile pkgward_model PkgConfig::TOML)
