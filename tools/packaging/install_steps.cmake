# Steps that run at install time, when the program exists.
include_guard()

function(install_manual program scratch)
  macro(install_output path)
    cmake_path(SET target ${path})
    cmake_path(GET target FILENAME name)
    cmake_path(GET target PARENT_PATH folder)
    execute_process(COMMAND ${program} ${ARGN} OUTPUT_FILE ${scratch}/${name} COMMAND_ERROR_IS_FATAL ANY)
    file(INSTALL ${scratch}/${name} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/${folder})
  endmacro()
  install_output(man/man1/pkgward.1 manual)
  install_output(bash-completion/completions/pkgward completions bash)
  install_output(zsh/vendor-completions/_pkgward completions zsh)
  install_output(fish/vendor_completions.d/pkgward.fish completions fish)
endfunction()

# Installs the copyright file of each Debian package that owns one of these files, and lists the packages' sources.
function(install_licences list_name)
  find_program(dpkg_query dpkg-query)
  if(NOT dpkg_query)
    message(WARNING "Licence texts are collected only on Debian. Add them before you pass this package on.")
    return()
  endif()
  set(folder ${CMAKE_INSTALL_PREFIX}/share/doc/pkgward/licenses)
  set(packages)
  foreach(file IN LISTS ARGN)
    # dpkg knows a file under either /lib or /usr/lib, and a pattern finds both.
    string(REGEX REPLACE "^/usr" "" tail ${file})
    execute_process(COMMAND ${dpkg_query} --search *${tail} OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCH "^[^:,]+" package "${owner}")
    file(REAL_PATH /usr/share/doc/${package}/copyright copyright)
    file(INSTALL ${copyright} DESTINATION ${folder} RENAME ${package})
    list(APPEND packages ${package})
  endforeach()
  list(REMOVE_DUPLICATES packages)
  execute_process(COMMAND ${dpkg_query} --show "--showformat=\${Package}: \${source:Package} \${source:Version}\n" ${packages}
                  OUTPUT_FILE $ENV{DESTDIR}${folder}/${list_name} COMMAND_ERROR_IS_FATAL ANY)
  # The copyright files refer to these for the full texts.
  file(GLOB common /usr/share/common-licenses/*[0-9] /usr/share/common-licenses/BSD)
  file(INSTALL ${common} DESTINATION ${folder}/common)
endfunction()

# Of the libraries that are compiled into the program.
function(install_header_licences)
  install_licences(compiled-in.txt /usr/include/CLI/CLI.hpp /usr/include/nlohmann/json.hpp /usr/include/fmt/core.h
                   /usr/include/toml++/toml.h)
endfunction()

function(install_libraries program compiler)
  # The program loads libcurl only when it fetches.
  execute_process(COMMAND ${compiler} -print-file-name=libcurl.so.4 OUTPUT_VARIABLE curl
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} LIBRARIES ${curl} RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so")
  set(real_files)
  foreach(library IN LISTS libraries curl)
    # Neither wheels nor npm packages can hold symbolic links.
    file(REAL_PATH ${library} real_file)
    cmake_path(GET library FILENAME name)
    file(INSTALL ${real_file} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/pkgward RENAME ${name})
    list(APPEND real_files ${real_file})
  endforeach()
  install_licences(bundled.txt ${real_files})
endfunction()

function(install_into_wheel build data scripts)
  foreach(component program libraries)
    execute_process(COMMAND ${CMAKE_COMMAND} --install ${build} --component ${component} --prefix ${data} --strip
                    COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
  file(RENAME ${data}/bin/pkgward ${scripts}/pkgward)
endfunction()
