find_package(CLI11 REQUIRED)

add_executable(nxa_app
  arguments.cpp
  command_line.cpp
  commands/convert.cpp
  commands/devices.cpp
  commands/explain.cpp
  commands/help.cpp
  commands/info.cpp
  commands/run.cpp
  commands/show.cpp
  commands/verify.cpp
  destination.cpp
  grid.cpp
  inputs.cpp
  job.cpp
  json.cpp
  main.cpp
  print_array.cpp
  progress.cpp
  table.cpp
  terminal.cpp
  words.cpp
)
set_target_properties(nxa_app PROPERTIES OUTPUT_NAME nxa)
target_link_libraries(nxa_app PRIVATE nxa nxa_internal CLI11::CLI11)
set_property(SOURCE commands/help.cpp PROPERTY COMPILE_DEFINITIONS NXA_VERSION="${PROJECT_VERSION}")
