target_sources(nxa_app PRIVATE
  canvas.cpp
  colour.cpp
  figure.cpp
  png_plot.cpp
  terminal_plot.cpp
)
