target_sources(nxa_app PRIVATE
  arguments.cpp
  command_line.cpp
  destination.cpp
  inputs.cpp
  job.cpp
  process.cpp
  progress.cpp
  spelling.cpp
  stretches.cpp
)
