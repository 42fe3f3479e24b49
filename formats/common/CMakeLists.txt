target_sources(nxa PRIVATE
  external.cpp
)
