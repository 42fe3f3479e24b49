find_path(NXA_UTFCPP_INCLUDE_DIR utf8/unchecked.h PATH_SUFFIXES utf8cpp REQUIRED)
target_include_directories(nxa_core SYSTEM PRIVATE ${NXA_UTFCPP_INCLUDE_DIR})
target_link_libraries(nxa_core PRIVATE ${CMAKE_DL_LIBS})

target_sources(nxa_core PRIVATE
  brief_list.cpp
  cargo.cpp
  dims.cpp
  file.cpp
  lexicon.cpp
  message.cpp
  names.cpp
  parallel.cpp
  shared_library.cpp
  text.cpp
)
