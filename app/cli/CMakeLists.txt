target_sources(nxa_app PRIVATE
  arguments.cpp
  cluster.cpp
  command_line.cpp
  destination.cpp
  inputs.cpp
  job.cpp
  launcher.cpp
  process.cpp
  progress.cpp
  spelling.cpp
  stretches.cpp
)
