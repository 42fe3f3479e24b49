target_sources(nxa_core PRIVATE
  arguments.cpp
  arithmetic.cpp
  compare.cpp
  expr.cpp
  functions.cpp
  literal.cpp
  map.cpp
  matmul.cpp
  promote.cpp
  random.cpp
  rearrange.cpp
  reduce.cpp
  sources.cpp
  storage.cpp
  vectors.cpp
  views.cpp
)
