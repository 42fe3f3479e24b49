target_sources(nxa PRIVATE
  additions.cpp
  format.cpp
  name_list.cpp
  utf8.cpp
)
