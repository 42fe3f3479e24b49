cmake_minimum_required(VERSION 3.22)
project(nxa_whole_file CXX)

find_package(nxa REQUIRED)

add_executable(to_celsius to_celsius.cpp)
target_link_libraries(to_celsius PRIVATE nxa::nxa)
