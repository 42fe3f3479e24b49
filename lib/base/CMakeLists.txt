target_sources(nxa_core PRIVATE
  parallel.cpp
)
