target_sources(nxa PRIVATE
  chunk_watch.cpp
  codecs.cpp
  consolidated.cpp
  elements.cpp
  encoding.cpp
  metadata.cpp
  reader.cpp
  source.cpp
  store.cpp
  stored_chunks.cpp
  writer.cpp
  zarr.cpp
)
