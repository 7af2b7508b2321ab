# CPack reads this once for each generator. The Debian package depends on the system's libraries; the tarball has its own.
if(CPACK_GENERATOR STREQUAL DEB)
  set(second development)
else()
  set(second libraries)
endif()
set(CPACK_INSTALL_CMAKE_PROJECTS ${CPACK_BUILD_FOLDER} pkgward program / ${CPACK_BUILD_FOLDER} pkgward ${second} /)
