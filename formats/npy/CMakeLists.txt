target_sources(nxa PRIVATE descr.cpp entry.cpp header.cpp literal.cpp npy.cpp payload.cpp)
