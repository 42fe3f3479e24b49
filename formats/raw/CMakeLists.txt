target_sources(nxa PRIVATE raw.cpp)
