add_library(pkgward_options INTERFACE)
target_include_directories(pkgward_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(pkgward_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers)
# Bytes and folded numbers must come out as on x86-64, where char is signed and a*b+c is rounded twice.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(pkgward_options INTERFACE -fsigned-char -ffp-contract=off)
endif()

# Makes the sources of this folder, and of those below it, the library pkgward_<name>.
function(pkgward_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  foreach(library IN LISTS ARG_PUBLIC ARG_PRIVATE)
    if(library MATCHES "^pkgward_" AND NOT TARGET ${library})
      message(FATAL_ERROR "${name} links ${library}, which does not come before it in the order of folders")
    endif()
  endforeach()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
  add_library(pkgward_${name} STATIC ${sources})
  set_target_properties(pkgward_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(pkgward_${name} PUBLIC pkgward_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# Compiles FILES into <target> as `std::span<const EmbeddedFile> pkgward::<function>()`, named relative to BASE.
function(pkgward_embed target function)
  cmake_parse_arguments(ARG "" "BASE" "FILES" ${ARGN})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DBASE=${ARG_BASE} "-DFILES=${ARG_FILES}" -DOUTPUT=${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${ARG_FILES} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    COMMENT "Embedding ${function}"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
