target_sources(nxa PRIVATE
  conversion.cpp
  convert.cpp
  kept_axes.cpp
)
