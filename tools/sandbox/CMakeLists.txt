pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp)
pkgward_library(sandbox PUBLIC pkgward_support Threads::Threads PRIVATE PkgConfig::SECCOMP nlohmann_json::nlohmann_json)
