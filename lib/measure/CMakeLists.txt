target_sources(nxa_core PRIVATE
  difference.cpp
  shrink.cpp
  summary.cpp
)
