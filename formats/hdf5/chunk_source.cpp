#include "formats/hdf5/chunk_source.hpp"

#include <algorithm>
#include <cstring>

#include "attributes/conventions.hpp"
#include "base/fail.hpp"
#include "formats/elements/chunked_source.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/storage.hpp"
#include "formats/hdf5/stored_chunks.hpp"
#include "kernels/copy.hpp"

namespace nxa::hdf5 {
namespace {

// What one H5Dread should give, where the stored chunks leave a choice.
constexpr std::int64_t piece_bytes = 256 << 10;

// The library takes several KiB for each chunk of one H5Dread.
constexpr std::int64_t most_chunks_per_read = 1000;

/// The pieces that the library is asked for: whole chunks, together if they are small.
Dims library_pieces(const Dataset& dataset, const Field& field, const Dims& shape) {
  Dims chunk = dataset.chunk.empty() ? dataset.outside.chunk : dataset.chunk;
  const std::int64_t elements = piece_bytes / std::max(field.bytes(), field.memory_bytes());
  if (chunk.empty() && !dataset.outside.mappings.empty()) {
    // A piece that crossed many sources would have to open them all.
    chunk = slab_chunks(dataset.outside.mappings[0].bounds.count, elements);
  }
  const bool hollow = !dataset.chunk.empty() && exceeds_storage(dataset.object, product(chunk));
  if (chunk.empty() || hollow) return slab_chunks(shape, elements);

  // A virtual dataset mostly stacks its sources, or lays them end to end.
  while (chunk.size() < shape.size()) chunk.insert(0, 1);
  while (chunk.size() > shape.size()) chunk.erase(0);
  Dims counts;
  for (int axis = 0; axis < shape.size(); ++axis) {
    chunk[axis] = std::clamp<std::int64_t>(shape[axis], 1, chunk[axis]);
    counts.push_back(ceil_div(shape[axis], chunk[axis]));
  }
  Dims piece = slab_chunks(counts, std::min(elements / product(chunk), most_chunks_per_read));
  for (int axis = 0; axis < shape.size(); ++axis) piece[axis] *= chunk[axis];
  return piece;
}

Fill zero_fill(const Field& field) {
  return {field.number.dtype, std::vector<std::byte>(width_of(field.number.dtype))};
}

Fill fill_value(hid_t properties, const Field& field) {
  if (!has_fill_value(properties)) return zero_fill(field);
  Fill fill{field.number.dtype, std::vector<std::byte>(field.bytes()), c_strides(field.extents)};
  std::vector<std::byte> strings(field.strings ? field.memory_bytes() : 0);
  check(H5Pget_fill_value(properties, field.memory_type,
                          (field.strings ? strings : fill.values).data()));
  if (field.strings) field.strings->take(strings, fill.values.data());
  field.number.normalize(fill.values.data(), product(field.extents));
  return fill;
}

/// What padding and unwritten elements read as. HDF5 leaves the latter undefined if the dataset is
/// never filled; h5py then gives zeros.
Fill unwritten_value(const Dataset& dataset, const Field& field, const Dims& shape) {
  H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
  check(H5Pget_fill_time(dataset.properties, &time));
  if (time == H5D_FILL_TIME_NEVER && shape == dataset.shape) return zero_fill(field);
  if (shape != dataset.shape && !has_fill_value(dataset.properties) && field.name.empty() &&
      field.extents.empty() && !field.strings) {
    // A NetCDF variable that is shorter than its dimension.
    const Dtype dtype = field.number.dtype;
    const std::optional<Attribute::Value> stated = read_attribute(dataset.object.id, "_FillValue");
    const std::optional<Array> fill = stated ? numbers_in(*stated) : netcdf_default_fill(dtype);
    if (fill && fill->dtype() == dtype && fill->size() == 1)
      return {dtype, stored_bytes(*fill), {}};
  }
  return fill_value(dataset.properties, field);
}

/// To read an absent chunk of it, the library would write its fill value to the file.
bool has_variable_fill(const Dataset& dataset, const Field& field) {
  return field.strings && field.strings->is_variable() && has_fill_value(dataset.properties);
}

class FieldSource final : public ChunkedSource {
 public:
  FieldSource(const Dataset& dataset, Field field, const Dims& shape, const Dims& piece, bool raw,
              const std::string& name)
      : ChunkedSource(name, field.number.dtype,
                      {with_extents(shape, field), with_extents(piece, field)},
                      !dataset.filters.compression().empty() || dataset.outside.compressed,
                      dataset.object.file->input()->price()),
        object_(dataset.object),
        field_(std::move(field)),
        stored_shape_(dataset.shape),
        piece_(piece),
        element_bytes_(std::int64_t(H5Tget_size(dataset.type))),
        raw_(raw),
        padded_(shape != dataset.shape),
        large_chunks_(
            !piece.empty() && piece == dataset.chunk &&
            (is_large(object_.id, product(piece)) || has_variable_fill(dataset, field_))) {
    if (padded_ || large_chunks_) fill_ = unwritten_value(dataset, field_, shape);
    if (!dataset.outside.mappings.empty()) {
      virtual_.emplace(object_.file, dataset.properties, dataset.outside.mappings);
    }
    has_unchecked_sources_ = dataset.outside.filtered && !virtual_;
    if (dataset.chunk.empty()) return;

    const std::optional<std::int64_t> size = stored_size(dataset.type, object_.file->id());
    if (!size) return;
    stored_ = StoredChunks::of(object_, name);
    if (raw_ && field_.extents.empty() && RecordCache::suits(field_.bytes(), element_bytes_)) {
      const Object::Identity identity = object_.identity();
      const std::int64_t records = product(chunk_counts(stored_shape_, piece_)) * product(piece_);
      table_ = object_.file->input()->record_caches().at({identity[2], 0}, records, element_bytes_);
    }

    // However small a chunk is, the library would clear 2 MiB in which to convert it.
    const std::int64_t element = std::max({*size, field_.bytes(), field_.memory_bytes()});
    const std::int64_t elements = std::min(product(piece_), ceil_div(1 << 20, element));
    check(H5Pset_buffer(transfer_, elements * element, nullptr, nullptr));
  }

 private:
  /// The part of a piece that the dataset has.
  struct Region {
    Dims start;
    Dims count;
  };

  [[nodiscard]] Region region_of(const Dims& index) const {
    Region region;
    for (int axis = 0; axis < piece_.size(); ++axis) {
      region.start.push_back(index[axis] * piece_[axis]);
      region.count.push_back(
          std::clamp<std::int64_t>(stored_shape_[axis] - region.start.back(), 0, piece_[axis]));
    }
    return region;
  }

  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    // However small the field is, the library would make room for whole elements.
    if (stand_in(index) != nullptr) {
      chunk.next(product(piece_) * field_.bytes());
      return copy_block(fill_.broadcast(grid().chunk()), block_in(chunk));
    }
    const Region region = region_of(index);
    const auto place = [&] {
      return fmt::format("{}: cannot read the chunk at {}", traits().name, region.start);
    };
    try {
      if (!raw_ || !read_stored(index, region, chunk)) read_converted(region, chunk);
    } catch (const Obstacle& obstacle) {
      fail_at(place(), obstacle);
    } catch (const Error&) {
      rethrow_in(place());
    }
    object_.file->check_length();
    field_.number.normalize(chunk.bytes().data(), product(grid().chunk()));
    if (padded_) pad(region, block_in(chunk));
  }

  const Fill* stand_in(const Dims& index) override {
    const Region region = region_of(index);
    if (product(region.count) == 0) return &fill_;
    const auto is_absent = [&] { return lacks_chunk(object_.id, region.start); };
    if (!large_chunks_ || !locked(traits().name, is_absent)) return nullptr;
    object_.file->check_length();
    return &fill_;
  }

  [[nodiscard]] Block block_in(const ChunkBytes& chunk) const {
    return dense_block(chunk.bytes().data(), traits().dtype, grid().chunk());
  }

  void pad(const Region& region, const Block& piece) const {
    for (int axis = 0; axis < piece_.size(); ++axis) {
      if (region.count[axis] == piece_[axis]) continue;
      Box rest = whole_box(piece.shape);
      rest.set(axis, region.count[axis], piece_[axis] - region.count[axis]);
      copy_block(fill_.broadcast(rest.count), piece.part(rest.start, rest.count));
    }
  }

  /// Returns false if the file lacks the chunk.
  [[nodiscard]] bool read_stored(const Dims& index, const Region& region, ChunkBytes& chunk) {
    const std::int64_t number = grid().number(index);
    const std::int64_t count = product(piece_);
    if (table_ &&
        table_->take(number, field_.offset, field_.bytes(), chunk.next(count * field_.bytes()))) {
      return true;
    }
    if (!stored_->decode(region.start, chunk)) return false;
    if (table_ && table_->note_reading(count, traits().read_price.is_remote())) {
      table_->keep(number, [&](Scratch& /*room*/) { return chunk.bytes(); });
    }
    if (field_.bytes() != element_bytes_) pick_field(chunk);
    return true;
  }

  void pick_field(ChunkBytes& chunk) const {
    const int width = width_of(field_.number.dtype);
    const std::int64_t count = product(piece_);
    const std::byte* from = chunk.bytes().data() + field_.offset;
    std::byte* to = chunk.next(count * field_.bytes()).data();
    for_each_index(field_.extents, [&](const Dims& index) {
      copy_words(from + dot(index, field_.strides), element_bytes_, to, field_.bytes(), count,
                 width);
      to += width;
    });
  }

  void read_converted(const Region& region, ChunkBytes& chunk) {
    // The library would give what lies in memory behind a chunk that is too short.
    if (stored_ && !raw_) stored_->find_damage(region.start, region.count, chunk);

    // It leaves unwritten elements as they are if the dataset is never filled.
    const std::span<std::byte> to = chunk.next(product(piece_) * field_.memory_bytes());
    std::memset(to.data(), 0, to.size());

    const Lock lock(traits().name, product(piece_) * element_bytes_);
    if (has_unchecked_sources_) find_damage_in_sources(object_);
    has_unchecked_sources_ = false;
    const Id in_file = virtual_ ? make_space(stored_shape_) : Id(H5Dget_space(object_.id));
    const Id in_memory = make_space(piece_);
    select_box(in_file, region.start, region.count);
    select_box(in_memory, Dims::filled(piece_.size(), 0), region.count);
    if (virtual_) {
      const Box box{region.start, region.count, Dims::filled(piece_.size(), 1)};
      virtual_->read(box, field_.memory_type, in_memory, in_file, to);
    } else {
      check(H5Dread(object_.id, field_.memory_type, in_memory, in_file, transfer_, to.data()));
    }
    check_disk();
    if (field_.strings)
      field_.strings->take(to, chunk.next(product(piece_) * field_.bytes()).data());
  }

  Object object_;
  Field field_;
  Dims stored_shape_;
  Dims piece_;
  std::int64_t element_bytes_;
  bool raw_;           // Whether the pieces are stored chunks, decoded here.
  bool padded_;        // Whether the array is larger than the dataset.
  bool large_chunks_;  // Whether the pieces are chunks that get no room unless they are stored.
  Fill fill_;          // For those two cases.
  std::unique_ptr<StoredChunks> stored_;  // Null if only the library knows them.
  std::shared_ptr<RecordCache> table_;    // For a small member of a compound.
  std::optional<VirtualReader> virtual_;
  bool has_unchecked_sources_ = false;  // Virtual ones, which only the library can follow.
  Id transfer_{H5Pcreate(H5P_DATASET_XFER)};
};

}  // namespace

std::shared_ptr<Source> chunk_source(const Dataset& dataset, const Field& field, const Dims& shape,
                                     const std::string& name) {
  const bool raw =
      !dataset.chunk.empty() && dataset.filters.decodable() && dataset.is_direct(field);
  const bool shuns_fill = has_variable_fill(dataset, field);
  const bool has_gaps =
      shuns_fill && !dataset.chunk.empty() &&
      stored_chunks(dataset.object.id) < product(chunk_counts(dataset.shape, dataset.chunk));
  const Dims piece = raw || has_gaps ? dataset.chunk : library_pieces(dataset, field, shape);
  if ((shuns_fill || is_large(dataset.object.id, product(piece))) && is_unwritten(dataset.object)) {
    return fill_source(name, with_extents(shape, field), unwritten_value(dataset, field, shape));
  }
  if (!raw && exceeds_storage(dataset.object, 1)) {
    throw Obstacle("damaged: its storage cannot hold one element", Obstacle::Kind::damage);
  }
  return std::make_shared<FieldSource>(dataset, field, shape, piece, raw, name);
}

}  // namespace nxa::hdf5
