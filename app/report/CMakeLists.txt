target_sources(nxa_app PRIVATE
  comparisons.cpp
  grid.cpp
  json.cpp
  listing.cpp
  print_array.cpp
  print_value.cpp
  stages.cpp
  summaries.cpp
  table.cpp
  terminal.cpp
  words.cpp
)
