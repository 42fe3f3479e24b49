target_sources(nxa_app PRIVATE
  canvas.cpp
  colour.cpp
  figure.cpp
  font.cpp
  png_plot.cpp
  ruler.cpp
  terminal_plot.cpp
)
