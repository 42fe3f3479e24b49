find_package(CLI11 REQUIRED)

add_executable(nxa_app
  arguments.cpp
  command_line.cpp
  commands/completion.cpp
  commands/convert.cpp
  commands/devices.cpp
  commands/diff.cpp
  commands/explain.cpp
  commands/help.cpp
  commands/info.cpp
  commands/plot.cpp
  commands/run.cpp
  commands/show.cpp
  commands/stats.cpp
  commands/verify.cpp
  destination.cpp
  grid.cpp
  inputs.cpp
  job.cpp
  json.cpp
  main.cpp
  plot/canvas.cpp
  plot/colour.cpp
  plot/figure.cpp
  plot/png_plot.cpp
  plot/terminal_plot.cpp
  print_array.cpp
  process.cpp
  progress.cpp
  table.cpp
  terminal.cpp
  whole_file.cpp
  words.cpp
)
set_target_properties(nxa_app PROPERTIES OUTPUT_NAME nxa)
target_link_libraries(nxa_app PRIVATE nxa nxa_internal CLI11::CLI11)
set_property(SOURCE commands/help.cpp PROPERTY COMPILE_DEFINITIONS NXA_VERSION="${PROJECT_VERSION}")

# Each shared library adds to every start.
find_library(PNG_LIBRARY NAMES libpng16.a png)
find_package(PNG REQUIRED)
target_link_libraries(nxa_app PRIVATE PNG::PNG)

add_subdirectory(completion)
