cmake_minimum_required(VERSION 3.22)
project(nxa VERSION 0.1.0 DESCRIPTION "jq for arrays" LANGUAGES C CXX)

option(NXA_BUILD_APP "Build the nxa command" ${PROJECT_IS_TOP_LEVEL})
option(NXA_BUILD_TESTS "Build nxa's tests" OFF)
option(NXA_UNITY "Compile each folder as one file: faster in full, slower after an edit" ON)
option(NXA_INSTALL "Let cmake --install install nxa" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/options.cmake)

add_subdirectory(lib)
add_subdirectory(formats)
if(NXA_BUILD_APP)
  add_subdirectory(app)
endif()
if(NXA_INSTALL)
  include(cmake/install.cmake)
endif()
if(NXA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/unity.cmake)
