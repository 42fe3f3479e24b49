find_package(nlohmann_json REQUIRED)

add_library(nxa STATIC)
add_library(nxa::nxa ALIAS nxa)
target_include_directories(nxa PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(nxa PUBLIC nxa_core)
target_link_libraries(nxa PRIVATE $<BUILD_INTERFACE:nxa_internal>
                                  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_subdirectory(storage)
add_subdirectory(codecs)
add_subdirectory(elements)
add_subdirectory(format)
add_subdirectory(files)

add_subdirectory(csv)
add_subdirectory(hdf5)
add_subdirectory(json)
add_subdirectory(native)
add_subdirectory(npy)
add_subdirectory(npz)
add_subdirectory(raw)
add_subdirectory(safetensors)
add_subdirectory(zarr)
