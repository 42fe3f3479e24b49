find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

add_library(nxa_core STATIC)
target_compile_features(nxa_core PUBLIC cxx_std_20)
target_include_directories(nxa_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(nxa_core PRIVATE $<BUILD_INTERFACE:nxa_internal> fmt::fmt Threads::Threads)

# What nxa's own code sees beside the public headers: "base/fail.hpp", "engine/graph.hpp".
add_library(nxa_internal INTERFACE)
target_include_directories(nxa_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(nxa_internal INTERFACE fmt::fmt nlohmann_json::nlohmann_json)

add_subdirectory(base)
add_subdirectory(array)
add_subdirectory(kernels)
add_subdirectory(attributes)
add_subdirectory(device)
add_subdirectory(engine)
add_subdirectory(ops)
add_subdirectory(measure)
add_subdirectory(group)
add_subdirectory(pipeline)
