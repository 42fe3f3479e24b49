target_sources(nxa_core PRIVATE
  coordinates.cpp
  decoding.cpp
  encoding.cpp
  group.cpp
  pack.cpp
  packing.cpp
  pairing.cpp
  renamed.cpp
  scaling.cpp
  selection.cpp
  settling.cpp
  tabulation.cpp
  transformed.cpp
)
