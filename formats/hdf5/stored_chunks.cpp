#include "formats/hdf5/stored_chunks.hpp"

#include <utility>

#include "base/fail.hpp"
#include "formats/elements/chunk_grid.hpp"

namespace nxa::hdf5 {

StoredChunks::StoredChunks(const Dataset& dataset, std::int64_t element_bytes, std::string name)
    : object_(dataset.object),
      name_(std::move(name)),
      filters_(dataset.filters),
      shape_(dataset.shape),
      chunk_(dataset.chunk),
      chunk_bytes_(product(chunk_) * element_bytes) {
  unsigned options = 0;
  check(H5Pget_chunk_opts(dataset.properties, &options));
  plain_edges_ = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
}

bool StoredChunks::decode(const Dims& start, ChunkBytes& chunk) const {
  std::uint32_t skipped = 0;
  {
    const Lock lock(name_);
    const Sizes place(start);
    hsize_t size = 0;
    if (H5Dget_chunk_storage_size(object_.id, place.data(), &size) < 0 || size == 0) return false;
    if (size > hsize_t(object_.file->input()->size())) fail_damaged("it is larger than its file");
    void* to = chunk.next(std::int64_t(size)).data();
#if H5_VERSION_GE(2, 0, 0)
    std::size_t room = size;
    check(H5Dread_chunk2(object_.id, H5P_DEFAULT, place.data(), &skipped, to, &room));
#else
    check(H5Dread_chunk(object_.id, H5P_DEFAULT, place.data(), &skipped, to));
#endif
  }
  if (plain_edges_ && is_at_edge(start)) skipped = ~0U;
  filters_.decode(chunk, skipped, chunk_bytes_);
  return true;
}

void StoredChunks::find_damage(const Dims& start, const Dims& count, ChunkBytes& room) const {
  const ChunkGrid grid(shape_, chunk_);
  grid.for_each_piece(whole_box(shape_).part(start, count),
                      [&](const ChunkPiece& piece) { decode(grid.box(piece.chunk).start, room); });
}

bool StoredChunks::is_at_edge(const Dims& start) const {
  for (int axis = 0; axis < start.size(); ++axis) {
    if (start[axis] + chunk_[axis] > shape_[axis]) return true;
  }
  return false;
}

}  // namespace nxa::hdf5
