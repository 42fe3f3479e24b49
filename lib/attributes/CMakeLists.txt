target_sources(nxa_core PRIVATE
  attributes.cpp
  conventions.cpp
  json.cpp
  shelf.cpp
)
