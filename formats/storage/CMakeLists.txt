target_sources(nxa PRIVATE
  descriptor.cpp
  destination.cpp
  external.cpp
  file_version.cpp
  input_file.cpp
  input_versions.cpp
  interruption.cpp
  output_file.cpp
  output_folder.cpp
  temporary_name.cpp
  temporary_tail.cpp
)
