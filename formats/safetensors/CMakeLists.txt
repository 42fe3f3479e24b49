target_sources(nxa PRIVATE checkpoint.cpp header.cpp reader.cpp safetensors.cpp tensor_file.cpp writer.cpp)
