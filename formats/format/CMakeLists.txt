target_sources(nxa PRIVATE
  additions.cpp
  format.cpp
  losses.cpp
  name_list.cpp
  ome.cpp
  shards.cpp
  utf8.cpp
  writer.cpp
)
