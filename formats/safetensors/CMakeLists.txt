target_sources(nxa PRIVATE checkpoint.cpp config.cpp header.cpp
  model_folder.cpp model_reader.cpp reader.cpp safetensors.cpp tensor_file.cpp writer.cpp)
