target_sources(nxa PRIVATE
  additions.cpp
  format.cpp
  losses.cpp
  name_list.cpp
  utf8.cpp
  writer.cpp
)
