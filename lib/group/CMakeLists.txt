target_sources(nxa_core PRIVATE
  bundle.cpp
  choice.cpp
  coordinates.cpp
  decoding.cpp
  encoding.cpp
  group.cpp
  merged.cpp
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
