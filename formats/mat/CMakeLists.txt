target_sources(nxa PRIVATE inflated.cpp mat.cpp reader.cpp sources.cpp version4.cpp version5.cpp)
