find_package(Catch2 REQUIRED)

# Tests spend their time in the library, so they compile unoptimised, several times faster.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(nxa_test_support STATIC ${support_sources})
target_include_directories(nxa_test_support PUBLIC .)
target_link_libraries(nxa_test_support PUBLIC nxa_core nxa_internal Catch2::Catch2)

# One program for each folder: unit_array, unit_kernels and so on.
foreach(area array kernels device engine ops pipeline formats)
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*.cpp)
  add_executable(unit_${area} ${sources})
  target_link_libraries(unit_${area} PRIVATE nxa_test_support)
  set_property(GLOBAL APPEND PROPERTY NXA_UNIT_TESTS unit_${area})
  add_test(NAME unit_${area} COMMAND unit_${area})
endforeach()
target_link_libraries(unit_formats PRIVATE nxa)

# Two PoCL devices, so that arrays also move between devices.
set_property(TEST unit_device PROPERTY ENVIRONMENT "POCL_DEVICES=pthread pthread"
  "LSAN_OPTIONS=suppressions='${PROJECT_SOURCE_DIR}/tests/leaks.supp'")
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  target_include_directories(unit_device SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(unit_device PRIVATE NXA_CUDA_DRIVER="${CUDA_cuda_driver_LIBRARY}")
endif()
