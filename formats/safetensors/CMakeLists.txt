target_sources(nxa PRIVATE checkpoint.cpp header.cpp reader.cpp safetensors.cpp writer.cpp)
