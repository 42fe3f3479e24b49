find_package(CLI11 REQUIRED)

add_executable(nxa_app main.cpp)
set_target_properties(nxa_app PROPERTIES OUTPUT_NAME nxa)
target_link_libraries(nxa_app PRIVATE nxa nxa_internal CLI11::CLI11)
target_compile_definitions(nxa_app PRIVATE NXA_VERSION="${PROJECT_VERSION}")

# Each shared library adds to every start.
find_library(PNG_LIBRARY NAMES libpng16.a png)
find_package(PNG REQUIRED)
target_link_libraries(nxa_app PRIVATE PNG::PNG)

add_subdirectory(cli)
add_subdirectory(commands)
add_subdirectory(completion)
add_subdirectory(mpi)
add_subdirectory(plot)
add_subdirectory(report)
