# The kernels and their tests alone, so that a cross build needs no format's libraries.
cmake_minimum_required(VERSION 3.22)
project(nxa_kernels LANGUAGES CXX)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/options.cmake)
find_package(fmt REQUIRED)

add_library(nxa_core STATIC)
target_include_directories(nxa_core PUBLIC ${root}/lib ${root}/lib/include)
target_link_libraries(nxa_core PUBLIC fmt::fmt)
add_subdirectory(${root}/lib/base base)
add_subdirectory(${root}/lib/array array)
add_subdirectory(${root}/lib/kernels kernels)

file(GLOB tests CONFIGURE_DEPENDS ${root}/tests/unit/kernels/*.cpp)
add_executable(unit_kernels ${tests} ${root}/tests/unit/support/main.cpp)
target_include_directories(unit_kernels PRIVATE ${root}/tests/unit)
target_compile_options(unit_kernels PRIVATE -O0)
target_link_libraries(unit_kernels PRIVATE nxa_core)

set(NXA_UNITY ON)
set_property(GLOBAL PROPERTY NXA_UNIT_TESTS unit_kernels)
include(${root}/cmake/unity.cmake)
