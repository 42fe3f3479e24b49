target_sources(nxa_core PRIVATE
  attributes.cpp
  conventions.cpp
  json.cpp
  json_text.cpp
  json_value.cpp
  shelf.cpp
  time_units.cpp
  units.cpp
)
