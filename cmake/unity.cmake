# Compiles each folder of a target as one file, and small folders together. Most of a file's time
# goes to the headers that all share, so this more than halves a full build, and clang-tidy's run.
# Names in unnamed namespaces must therefore be unique within such a group.
set(nxa_joined_folders
  "lib/(base|team|array|attributes)"
  "lib/device.*"
  "lib/engine(/run|/shared|/device)?"
  "lib/(engine/plan|engine/targets|measure)"
  "formats/(storage|codecs|zip|elements)"
  "formats/(format|files)"
  "formats/(json|raw|npy|npz|csv)"
  "formats/(netcdf3|mat|native)"
  "formats/(gguf|torch|safetensors)"
  "app(/cli|/commands)?"
  "app/(report|plot)"
)

function(nxa_group_of folder result)
  foreach(pattern IN LISTS nxa_joined_folders)
    if(folder MATCHES "^${pattern}$")
      set(folder ${pattern})
      break()
    endif()
  endforeach()
  string(REGEX MATCHALL "[a-z0-9]+" words ${folder})
  list(JOIN words _ name)
  set(${result} ${name} PARENT_SCOPE)
endfunction()

function(nxa_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    nxa_group_of(${folder} group)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
    if(generated OR NOT source MATCHES "\\.cpp$")
      continue()
    endif()
    # Highway compiles a file several times over, by including it.
    file(STRINGS ${source} includes_itself REGEX "foreach_target")
    get_source_file_property(own_options ${source} TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    if(includes_itself OR own_options)
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS
        $<$<CXX_COMPILER_ID:GNU>:-finline-functions>)
    else()
      set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
    endif()
  endforeach()
  # Inlining larger functions unasked costs GCC time. Only the files of vector code above keep it.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-inline-functions>)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

if(NXA_UNITY)
  get_property(unit_tests GLOBAL PROPERTY NXA_UNIT_TESTS)
  foreach(target nxa_core nxa nxa_app ${unit_tests})
    if(TARGET ${target})
      nxa_compile_by_folder(${target})
    endif()
  endforeach()
endif()
