target_sources(nxa_app PRIVATE
  grid.cpp
  json.cpp
  print_array.cpp
  table.cpp
  terminal.cpp
  words.cpp
)
