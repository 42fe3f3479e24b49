target_sources(nxa_core PRIVATE
  coordinates.cpp
  group.cpp
  packing.cpp
  pairing.cpp
  selection.cpp
)
