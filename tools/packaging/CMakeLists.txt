# Components: `program` is the command with its documents; `libraries` adds the shared libraries that it loads;
# `npm` and `wheel` shape those two for their package managers; `development` is the CMake package.

install(TARGETS pkgward RUNTIME DESTINATION bin COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/schemas DESTINATION share/pkgward COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/tools/backfill DESTINATION share/pkgward COMPONENT program PATTERN __pycache__ EXCLUDE)
install(FILES pkgward.service DESTINATION lib/systemd/system COMPONENT program)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/pkgward COMPONENT program)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE RENAME copyright DESTINATION share/doc/pkgward COMPONENT program)
install(FILES ${PROJECT_SOURCE_DIR}/third_party/NOTICES.md DESTINATION share/doc/pkgward COMPONENT program)
foreach(package tree-sitter tree-sitter-bash tree-sitter-javascript tree-sitter-python tree-sitter-typescript)
  install(FILES ${grammars}/${package}/LICENSE RENAME ${package} DESTINATION share/doc/pkgward/licenses COMPONENT program)
endforeach()
install(FILES ${runtime}/src/unicode/LICENSE RENAME tree-sitter-icu DESTINATION share/doc/pkgward/licenses COMPONENT program)

set(steps "include(\"${CMAKE_CURRENT_SOURCE_DIR}/install_steps.cmake\")")
install(CODE "${steps}
              install_manual(\"$<TARGET_FILE:pkgward>\" \"${CMAKE_CURRENT_BINARY_DIR}\")
              install_header_licences()" COMPONENT program)
install(CODE "${steps}
              install_libraries(\"$<TARGET_FILE:pkgward>\" \"${CMAKE_CXX_COMPILER}\")" COMPONENT libraries EXCLUDE_FROM_ALL)

# The old kind of run path also applies to the libraries' own dependencies, so none of them needs patching. It is the
# same in the build tree, where CMake would otherwise pad it with empty entries, which mean the current folder.
set_target_properties(pkgward PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/pkgward" BUILD_WITH_INSTALL_RPATH ON)
target_link_options(pkgward PRIVATE LINKER:--disable-new-dtags)

string(REPLACE "x86_64" "x64" npm_cpu ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE "aarch64" "arm64" npm_cpu ${npm_cpu})
configure_file(package.json.in package.json @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/package.json ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION . COMPONENT npm EXCLUDE_FROM_ALL)

if(SKBUILD)
  # pip puts these two folders into the environment as its prefix and its bin, so no Python starts before the program.
  install(CODE "${steps}
                install_into_wheel(\"${PROJECT_BINARY_DIR}\" \"${SKBUILD_DATA_DIR}\" \"${SKBUILD_SCRIPTS_DIR}\")"
          COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The pkgward maintainers")
set(CPACK_PACKAGE_DESCRIPTION "A static analyzer, CI gate and install sandbox for npm and PyPI packages.")
set(CPACK_PACKAGE_FILE_NAME pkgward-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/cpack_components.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_BUILD_FOLDER ${PROJECT_BINARY_DIR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Loaded on first use, so dpkg-shlibdeps does not see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS bubblewrap)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libpq5, runsc")
include(CPack)
