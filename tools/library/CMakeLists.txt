include(CMakePackageConfigHelpers)

# Without PKGWARD_LIBRARY it is built static, for the tests alone.
if(PKGWARD_LIBRARY)
  add_library(pkgward_api SHARED pkgward.cpp)
else()
  add_library(pkgward_api STATIC pkgward.cpp)
endif()
target_link_libraries(pkgward_api PRIVATE pkgward_report pkgward_scan)
target_include_directories(pkgward_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(pkgward_api INTERFACE cxx_std_17)
if(NOT PKGWARD_LIBRARY)
  return()
endif()

set_target_properties(pkgward_api PROPERTIES OUTPUT_NAME pkgward EXPORT_NAME pkgward VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_link_options(pkgward_api PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
write_basic_package_version_file(pkgwardConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS pkgward_api EXPORT pkgwardConfig LIBRARY DESTINATION lib COMPONENT development INCLUDES DESTINATION include)
install(DIRECTORY include/ DESTINATION include COMPONENT development)
install(EXPORT pkgwardConfig NAMESPACE pkgward:: DESTINATION lib/cmake/pkgward COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pkgwardConfigVersion.cmake DESTINATION lib/cmake/pkgward COMPONENT development)
