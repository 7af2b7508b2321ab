pkgward_library(support PUBLIC fmt::fmt PkgConfig::RE2 nlohmann_json::nlohmann_json tsl::robin_map
                PRIVATE OpenSSL::Crypto PkgConfig::UTF8PROC)
