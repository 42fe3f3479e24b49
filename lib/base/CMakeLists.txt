target_link_libraries(nxa_core PRIVATE ${CMAKE_DL_LIBS})

target_sources(nxa_core PRIVATE
  brief_list.cpp
  file.cpp
  message.cpp
  names.cpp
  parallel.cpp
  shared_library.cpp
  text.cpp
)
