target_sources(nxa PRIVATE
  checkpoint.cpp
  config.cpp
  header.cpp
  header_first_writer.cpp
  model_folder.cpp
  model_reader.cpp
  model_writer.cpp
  pickled_weights.cpp
  reader.cpp
  safetensors.cpp
  stale_weights.cpp
  tensor_file.cpp
  writer.cpp
)
