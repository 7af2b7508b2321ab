find_package(ZLIB REQUIRED)
pkg_check_modules(BROTLI REQUIRED IMPORTED_TARGET libbrotlidec)
pkgward_library(flow PUBLIC pkgward_value pkgward_ecosystem
  PRIVATE pkgward_frontend OpenSSL::Crypto PkgConfig::ARCHIVE PkgConfig::BROTLI PkgConfig::UTF8PROC ZLIB::ZLIB)
# The survey's loop over bytes relies on this.
target_compile_options(pkgward_flow PRIVATE -ftree-vectorize)
