target_sources(nxa PRIVATE
  chunk_grid.cpp
  chunked_sink.cpp
  chunked_source.cpp
  column.cpp
  computed_source.cpp
  exponent_source.cpp
  fill.cpp
  flat_sink.cpp
  flat_source.cpp
  joined_source.cpp
  numpy_type.cpp
  strings.cpp
  text_sink.cpp
)
