cmake_minimum_required(VERSION 3.25)
project(admit LANGUAGES CXX)

find_package(pkgward REQUIRED)
add_executable(admit admit.cpp)
target_link_libraries(admit PRIVATE pkgward::pkgward)
