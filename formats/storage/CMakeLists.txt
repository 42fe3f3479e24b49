target_sources(nxa PRIVATE
  byte_cursor.cpp
  byte_source.cpp
  descriptor.cpp
  destination.cpp
  external.cpp
  file_version.cpp
  folder_tree.cpp
  input_file.cpp
  input_versions.cpp
  interruption.cpp
  local_store.cpp
  output_file.cpp
  output_folder.cpp
  read_ahead.cpp
  record_cache.cpp
  replace_contents.cpp
  shared_file.cpp
  store.cpp
  temporary_name.cpp
  temporary_tail.cpp
  write_batch.cpp
)

add_subdirectory(remote)
