# What find_package(nxa) reads. Each imported target that the library links needs its line here.
# A library that the build found as a file is recorded by its path, and needs none.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(Threads)

include(${CMAKE_CURRENT_LIST_DIR}/nxa-targets.cmake)
