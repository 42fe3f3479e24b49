target_sources(nxa_core PRIVATE
  array.cpp
  axes.cpp
  buffer.cpp
  coalesce.cpp
  dtype.cpp
  kept_view.cpp
  layout.cpp
  memory.cpp
  move.cpp
)
