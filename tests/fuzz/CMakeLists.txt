add_executable(fuzz targets.cpp)
target_link_libraries(fuzz PRIVATE nxa nxa_internal)
target_compile_options(fuzz PRIVATE -O0)

if(NXA_FUZZ)
  target_compile_definitions(fuzz PRIVATE NXA_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  foreach(library nxa_core nxa)
    target_compile_options(${library} PRIVATE -fsanitize=fuzzer-no-link
      -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unwatched.txt)
  endforeach()
endif()

# Every build replays the inputs that once failed: findings/TARGET/NAME.
file(GLOB folders CONFIGURE_DEPENDS findings/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME target)
  file(GLOB findings CONFIGURE_DEPENDS ${folder}/*)
  add_test(NAME fuzz_${target} COMMAND fuzz ${findings})
  set_tests_properties(fuzz_${target} PROPERTIES ENVIRONMENT NXA_FUZZ_TARGET=${target})
endforeach()
