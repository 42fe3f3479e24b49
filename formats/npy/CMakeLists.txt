target_sources(nxa PRIVATE descr.cpp header.cpp literal.cpp npy.cpp)
