target_link_libraries(nxa_core PRIVATE ${CMAKE_DL_LIBS})

target_sources(nxa_core PRIVATE
  file.cpp
  parallel.cpp
  shared_library.cpp
  text.cpp
)
