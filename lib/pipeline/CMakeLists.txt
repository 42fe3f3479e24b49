target_sources(nxa_core PRIVATE
  builder.cpp
  call.cpp
  constant.cpp
  lexer.cpp
  operations.cpp
  parser.cpp
  pipeline.cpp
  place.cpp
  table_algebra.cpp
  table_assembly.cpp
  table_elementwise.cpp
  table_random.cpp
  table_reductions.cpp
  table_sources.cpp
  table_views.cpp
  trace.cpp
)
