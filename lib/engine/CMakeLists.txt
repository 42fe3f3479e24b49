target_sources(nxa_core PRIVATE
  box.cpp
  file.cpp
  runs.cpp
  sink.cpp
  source.cpp
)
