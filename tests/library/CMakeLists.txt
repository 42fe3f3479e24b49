# The C++ blocks of nxa(3) become one program: the first is its head, and the others its main.
set(manual ${PROJECT_SOURCE_DIR}/man/nxa.3.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} rest)
while(rest MATCHES "```cpp\n([^`]*)```(.*)")
  set(rest "${CMAKE_MATCH_2}")
  if(DEFINED head)
    string(APPEND body "{\n${CMAKE_MATCH_1}}\n")
  else()
    set(head "${CMAKE_MATCH_1}")
  endif()
endwhile()
file(CONFIGURE OUTPUT manual.cpp CONTENT "#include <cassert>\n@head@\nint main() {\n@body@}\n" @ONLY)
add_executable(library_manual ${CMAKE_CURRENT_BINARY_DIR}/manual.cpp)
target_compile_options(library_manual PRIVATE -O0 -UNDEBUG)
target_link_libraries(library_manual PRIVATE nxa::nxa)
add_test(NAME library_manual COMMAND sh -c [[rm -rf files && mkdir files && cd files && "$0"]]
                                     $<TARGET_FILE:library_manual>)

add_executable(library_changes changes.cpp)
target_compile_options(library_changes PRIVATE -O0 -UNDEBUG)
target_link_libraries(library_changes PRIVATE nxa::nxa)
add_test(NAME library_changes COMMAND sh -c [[rm -rf changes && mkdir changes && cd changes && "$0"]]
                                      $<TARGET_FILE:library_changes>)

# tests/library/test_groups.py runs these.
add_executable(to_celsius ${PROJECT_SOURCE_DIR}/samples/whole_file/to_celsius.cpp)
add_executable(library_groups groups.cpp)
add_executable(library_outputs outputs.cpp)
foreach(program to_celsius library_groups library_outputs)
  target_compile_options(${program} PRIVATE -O0 -UNDEBUG)
  target_link_libraries(${program} PRIVATE nxa::nxa)
endforeach()

# Only the files that synchronise are built again for ThreadSanitizer; the library gives the rest.
# The sanitizer presets build in Debug, and check everything their own way.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(lib ${PROJECT_SOURCE_DIR}/lib)
  set(synchronising ${lib}/array/buffer.cpp ${lib}/kernels/access.cpp ${lib}/kernels/door.cpp
                    ${lib}/kernels/pack.cpp)
  # In the library each needs an object of its own, which the linker can then leave out.
  set_property(SOURCE ${synchronising} TARGET_DIRECTORY nxa_core
               PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  add_executable(library_races races.cpp ${synchronising})
  target_include_directories(library_races SYSTEM PRIVATE ${NXA_HIGHWAY_INCLUDE_DIR})
  target_compile_options(library_races PRIVATE -O0 -g1 -fsanitize=thread)
  target_link_options(library_races PRIVATE -fsanitize=thread)
  target_link_libraries(library_races PRIVATE nxa_core nxa_internal)
  add_test(NAME library_races COMMAND library_races)
endif()
