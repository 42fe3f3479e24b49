target_include_directories(nxa SYSTEM PRIVATE ${NXA_HIGHWAY_INCLUDE_DIR})
target_sources(nxa PRIVATE
  block_source.cpp
  decoders.cpp
  gguf.cpp
  header.cpp
  tensor_type.cpp
)
