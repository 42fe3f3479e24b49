cmake_minimum_required(VERSION 3.22)
project(nxa_example CXX)

find_package(nxa REQUIRED)

add_executable(example example.cpp)
target_link_libraries(example PRIVATE nxa::nxa)
