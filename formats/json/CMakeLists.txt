target_sources(nxa PRIVATE json.cpp)
