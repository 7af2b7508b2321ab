pkgward_library(install PUBLIC pkgward_gate pkgward_sandbox PRIVATE nlohmann_json::nlohmann_json PkgConfig::RE2)
file(GLOB helpers CONFIGURE_DEPENDS python/*.py)
pkgward_embed(pkgward_install embedded_python_helpers BASE ${CMAKE_CURRENT_SOURCE_DIR}/python FILES ${helpers})
