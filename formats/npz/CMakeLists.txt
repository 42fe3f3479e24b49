target_sources(nxa PRIVATE npz.cpp reader.cpp writer.cpp)
