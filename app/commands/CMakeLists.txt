target_sources(nxa_app PRIVATE
  completion.cpp
  convert.cpp
  devices.cpp
  diff.cpp
  explain.cpp
  help.cpp
  info.cpp
  plot.cpp
  run.cpp
  show.cpp
  stats.cpp
  verify.cpp
)
