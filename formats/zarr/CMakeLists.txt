target_sources(nxa PRIVATE
  attributes.cpp
  chunk_watch.cpp
  codecs.cpp
  completion.cpp
  consolidated.cpp
  elements.cpp
  encoding.cpp
  keys.cpp
  metadata.cpp
  ome_upgrade.cpp
  reader.cpp
  side_files.cpp
  source.cpp
  stored_chunks.cpp
  writer.cpp
  zarr.cpp
)
