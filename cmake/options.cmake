option(NXA_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# -O3 takes far longer to compile, and the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

# Without contraction, a multiply and an add round twice on every CPU, as the language promises.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-semantic-interposition)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps in std::string's own operator+ (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Kernels join conditions with & so as not to branch, and mark loops that may be vectorised,
  # which not all can be for every dtype.
  add_compile_options(-Wno-bitwise-instead-of-logical -Wno-pass-failed)
endif()
if(NXA_WERROR)
  add_compile_options(-Werror)
endif()

find_program(NXA_CCACHE ccache)
if(NXA_CCACHE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${NXA_CCACHE})
endif()

# Links files that may be static libraries, as each shared one adds to every start. Debian's are not
# position-independent, so a target that is itself shared gets the shared library beside each.
function(nxa_link_files target)
  set(is_shared "$<IN_LIST:$<TARGET_PROPERTY:TYPE>,MODULE_LIBRARY$<SEMICOLON>SHARED_LIBRARY>")
  foreach(file IN LISTS ARGN)
    string(REGEX REPLACE "\\.a$" ".so" shared ${file})
    if(NOT shared STREQUAL file AND EXISTS ${shared})
      set(file "$<IF:${is_shared},${shared},${file}>")
    endif()
    target_link_libraries(${target} PRIVATE "${file}")
  endforeach()
endfunction()
