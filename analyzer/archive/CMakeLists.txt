find_package(ZLIB REQUIRED)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)

pkgward_library(archive PUBLIC pkgward_support
                PRIVATE PkgConfig::ARCHIVE PkgConfig::DEFLATE PkgConfig::UTF8PROC ZLIB::ZLIB)
