#include "formats/hdf5/stored_chunks.hpp"

#include <utility>

#include "base/fail.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/hdf5/remote_driver.hpp"
#include "formats/hdf5/types.hpp"

namespace nxa::hdf5 {

std::unique_ptr<StoredChunks> StoredChunks::of(const Object& dataset, std::string name) {
  const Id properties(H5Dget_create_plist(dataset.id));
  const Dims chunk = chunk_of(properties);
  if (chunk.empty() || !Filters(properties).measurable()) return nullptr;
  const std::optional<std::int64_t> size =
      stored_size(Id(H5Dget_type(dataset.id)), dataset.file->id());
  if (!size) return nullptr;
  if (product(chunk) == 0 || chunk.size() != shape_of(Id(H5Dget_space(dataset.id))).size()) {
    throw Obstacle(fmt::format("damaged: it has the chunks {}", chunk), Obstacle::Kind::damage);
  }
  return std::unique_ptr<StoredChunks>(
      new StoredChunks(dataset, properties, *size, std::move(name)));
}

StoredChunks::StoredChunks(Object dataset, hid_t properties, std::int64_t element_bytes,
                           std::string name)
    : object_(std::move(dataset)),
      name_(std::move(name)),
      filters_(properties),
      shape_(shape_of(Id(H5Dget_space(object_.id)))),
      chunk_(chunk_of(properties)),
      chunk_bytes_(product(chunk_) * element_bytes) {
  unsigned options = 0;
  check(H5Pget_chunk_opts(properties, &options));
  plain_edges_ = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
}

std::optional<std::uint32_t> read_stored_chunk(const Object& dataset, const Dims& start,
                                               ChunkBytes& chunk,
                                               std::optional<std::int64_t>* deferred) {
  const Sizes place(start);
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(dataset.id, place.data(), &size) < 0 || size == 0) {
    rethrow_remote_failure();
    return std::nullopt;
  }
  if (size > hsize_t(dataset.file->input()->size())) fail_damaged("it is larger than its file");
  void* to = chunk.next(std::int64_t(size)).data();
  std::uint32_t skipped = 0;
  const DeferredRead later(deferred != nullptr ? to : nullptr);
#if H5_VERSION_GE(2, 0, 0)
  std::size_t room = size;
  check(H5Dread_chunk2(dataset.id, H5P_DEFAULT, place.data(), &skipped, to, &room));
#else
  check(H5Dread_chunk(dataset.id, H5P_DEFAULT, place.data(), &skipped, to));
#endif
  if (deferred != nullptr) *deferred = DeferredRead::offset();
  return skipped;
}

bool StoredChunks::decode(const Dims& start, ChunkBytes& chunk) const {
  std::uint32_t skipped = 0;
  std::optional<std::int64_t> deferred;
  {
    const Lock lock(name_);
    const std::optional<std::uint32_t> read = read_stored_chunk(object_, start, chunk, &deferred);
    if (!read) return false;
    skipped = *read;
  }
  if (deferred) object_.file->input()->read(*deferred, chunk.bytes());
  if (plain_edges_ && is_at_edge(start)) skipped = ~0U;
  filters_.decode(chunk, skipped, chunk_bytes_);
  return true;
}

void StoredChunks::find_damage(const Dims& start, const Dims& count, ChunkBytes& room) const {
  const ChunkGrid grid(shape_, chunk_);
  grid.for_each_piece(whole_box(shape_).part(start, count),
                      [&](const ChunkPiece& piece) { decode(grid.box(piece.chunk).start, room); });
}

void find_damage_in_source(const Object& source, hid_t selection) {
  const std::string& file = source.file->input()->name();
  const std::unique_ptr<StoredChunks> chunks = StoredChunks::of(source, file);
  if (!chunks || check(H5Sget_select_npoints(selection)) == 0) return;
  hsize_t first[H5S_MAX_RANK];
  hsize_t last[H5S_MAX_RANK];
  check(H5Sget_select_bounds(selection, first, last));
  const int rank = H5Sget_simple_extent_ndims(selection);
  Dims count;
  for (int axis = 0; axis < rank; ++axis)
    count.push_back(std::int64_t(last[axis] - first[axis] + 1));
  try {
    // The thread's shared buffers are the ones that the library is to read into.
    thread_local ChunkBytes room;
    chunks->find_damage(Dims(first, first + rank), count, room);
  } catch (const Damage& damage) {
    throw Obstacle(fmt::format("a chunk of its source in {} is damaged: {}", file, damage.what()),
                   Obstacle::Kind::damage);
  }
}

bool StoredChunks::is_at_edge(const Dims& start) const {
  for (int axis = 0; axis < start.size(); ++axis) {
    if (start[axis] + chunk_[axis] > shape_[axis]) return true;
  }
  return false;
}

}  // namespace nxa::hdf5
