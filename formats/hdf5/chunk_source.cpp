#include "formats/hdf5/chunk_source.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "formats/common/chunked_source.hpp"
#include "formats/common/flat.hpp"
#include "formats/damage.hpp"
#include "formats/hdf5/storage.hpp"
#include "kernels/copy.hpp"

namespace nxa::hdf5 {
namespace {

// What one H5Dread should give, where the stored chunks leave a choice.
constexpr std::int64_t piece_bytes = 256 << 10;

// The library takes several KiB for each chunk of one H5Dread.
constexpr std::int64_t most_chunks_per_read = 1000;

/// Whether it stores too little for even one of its large chunks.
bool has_hollow_chunks(const Dataset& dataset) {
  return !dataset.chunk.empty() && exceeds_storage(dataset.object, product(dataset.chunk));
}

/// The pieces that the library is asked for: whole chunks, together if they are small.
Dims library_pieces(const Dataset& dataset, const Field& field, const Dims& shape) {
  Dims chunk = dataset.chunk.empty() ? dataset.outside.chunk : dataset.chunk;
  const std::int64_t elements = piece_bytes / field.bytes();
  if (chunk.empty() || has_hollow_chunks(dataset)) return slab_chunks(shape, elements);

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

/// An element of the field, as it is stored; for zeros just one number, since it may be vast.
using Fill = std::vector<std::byte>;

Fill zero_fill(const Field& field) { return Fill(width_of(field.number.dtype)); }

Fill fill_value(hid_t properties, const Field& field) {
  H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
  check(H5Pfill_value_defined(properties, &kind));
  if (kind != H5D_FILL_VALUE_USER_DEFINED) return zero_fill(field);
  Fill value(field.bytes());
  check(H5Pget_fill_value(properties, field.memory_type, value.data()));
  return value;
}

/// What H5Dread gives for an element that was never written.
Fill unwritten_value(hid_t properties, const Field& field) {
  H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
  check(H5Pget_fill_time(properties, &time));
  return time == H5D_FILL_TIME_NEVER ? zero_fill(field) : fill_value(properties, field);
}

void repeat(const Fill& fill, std::span<std::byte> to) {
  for (std::size_t at = 0; at < to.size(); at += fill.size()) std::ranges::copy(fill, &to[at]);
}

class FieldSource final : public ChunkedSource {
 public:
  FieldSource(const Dataset& dataset, Field field, const Dims& shape, const Dims& piece, bool raw,
              const std::string& name)
      : ChunkedSource(name, field.number.dtype,
                      {with_extents(shape, field), with_extents(piece, field)},
                      !dataset.filters.compression().empty() || dataset.outside.compressed),
        object_(dataset.object),
        filters_(dataset.filters),
        field_(std::move(field)),
        stored_shape_(dataset.shape),
        piece_(piece),
        element_bytes_(std::int64_t(H5Tget_size(dataset.type))),
        raw_(raw) {
    unsigned options = 0;
    if (raw) check(H5Pget_chunk_opts(dataset.properties, &options));
    plain_edges_ = (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;

    if (shape != dataset.shape) padding_ = fill_value(dataset.properties, field_);

    if (!is_large(object_.id, product(piece_))) return;
    unwritten_ = unwritten_value(dataset.properties, field_);
    all_unwritten_ = is_unwritten(object_.id, dataset.properties);
    pieces_are_chunks_ = piece_ == dataset.chunk;
    if (!raw && !all_unwritten_ && exceeds_storage(object_, 1)) {
      throw Obstacle("damaged: its storage cannot hold one element", Obstacle::Kind::damage);
    }
  }

  /// The library reads zeros past the end of a file that has shrunk since it was examined.
  void finish() override {
    locked(traits().name, [&] { std::ignore = examine_outside_data(object_); });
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

  [[nodiscard]] bool is_padded(const Region& region) const {
    return !padding_.empty() && region.count != piece_;
  }

  void decode_chunk(const Dims& index, ChunkBytes& chunk) override {
    const Region region = region_of(index);
    const auto place = [&] {
      return fmt::format("{}: cannot read the chunk at {}", traits().name, region.start);
    };
    // A small field of large elements needs no stand-in, but the library would make room for them.
    const Fill* fill = only_value_in(region);
    try {
      if (fill != nullptr) {
        repeat(*fill, chunk.next(product(piece_) * field_.bytes()));
      } else if (!raw_ || is_padded(region) || !decode_stored(region, chunk)) {
        read_converted(region, chunk);
      }
    } catch (const Obstacle& obstacle) {
      fail_at(place(), obstacle);
    } catch (const Error&) {
      rethrow_in(place());
    }
    object_.file->check_length();
    field_.number.normalize(chunk.bytes().data(), product(grid().chunk()));
  }

  std::optional<ConstBlock> stand_in(const Dims& index, ChunkBytes& room) override {
    const Fill* fill = only_value_in(region_of(index));
    if (fill == nullptr) return std::nullopt;
    object_.file->check_length();
    std::byte* element = room.next(std::ssize(*fill)).data();
    std::ranges::copy(*fill, element);
    field_.number.normalize(element, std::ssize(*fill) / width_of(traits().dtype));
    Dims strides = Dims::filled(piece_.size(), 0);
    const bool whole = std::ssize(*fill) == field_.bytes();
    for (const std::int64_t stride : c_strides(field_.extents)) strides.push_back(stride * whole);
    return ConstBlock{element, traits().dtype, grid().chunk(), strides};
  }

  /// The value of all of a large piece, if none of it is stored; else null.
  [[nodiscard]] const Fill* only_value_in(const Region& region) const {
    if (product(region.count) == 0) return &padding_;
    if (unwritten_.empty()) return nullptr;
    const auto is_absent = [&] { return lacks_chunk(object_.id, region.start); };
    const bool absent = all_unwritten_ || (pieces_are_chunks_ && locked(traits().name, is_absent));
    if (!absent) return nullptr;

    // The two differ only if the dataset is never filled, which leaves its values undefined.
    return is_padded(region) ? &padding_ : &unwritten_;
  }

  /// Returns false if the chunk's bytes cannot be found. Whether it was never written or the index
  /// is damaged only H5Dread tells, by giving the fill value or failing.
  bool decode_stored(const Region& region, ChunkBytes& chunk) const {
    std::uint32_t skipped = 0;
    {
      const Lock lock(traits().name);
      const Sizes start(region.start);
      hsize_t size = 0;
      if (H5Dget_chunk_storage_size(object_.id, start.data(), &size) < 0 || size == 0) return false;
      if (size > hsize_t(object_.file->input()->size())) fail_damaged("it is larger than its file");
      void* to = chunk.next(std::int64_t(size)).data();
#if H5_VERSION_GE(2, 0, 0)
      std::size_t room = size;
      check(H5Dread_chunk2(object_.id, H5P_DEFAULT, start.data(), &skipped, to, &room));
#else
      check(H5Dread_chunk(object_.id, H5P_DEFAULT, start.data(), &skipped, to));
#endif
    }
    if (plain_edges_ && region.count != piece_) skipped = ~0U;
    filters_.decode(chunk, skipped, product(piece_) * element_bytes_);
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

  void read_converted(const Region& region, ChunkBytes& chunk) const {
    // The library leaves unwritten elements as they are if the dataset is never filled.
    const std::span<std::byte> to = chunk.next(product(piece_) * field_.bytes());
    std::memset(to.data(), 0, to.size());
    if (is_padded(region)) repeat(padding_, to);

    const Lock lock(traits().name, product(piece_) * element_bytes_);
    const Id in_file(H5Dget_space(object_.id));
    const Id in_memory = make_space(piece_);
    select_box(in_file, region.start, region.count);
    select_box(in_memory, Dims::filled(piece_.size(), 0), region.count);
    check(H5Dread(object_.id, field_.memory_type, in_memory, in_file, H5P_DEFAULT, to.data()));
    check_disk();
  }

  Object object_;
  Filters filters_;
  Field field_;
  Dims stored_shape_;
  Dims piece_;
  std::int64_t element_bytes_;
  bool raw_;                  // Whether the pieces are stored chunks, decoded here.
  bool plain_edges_ = false;  // Whether chunks at the edge skip the filters.
  Fill padding_;              // The element past the stored shape, if the array is larger.

  // Only for large pieces.
  Fill unwritten_;
  bool all_unwritten_ = false;
  bool pieces_are_chunks_ = false;
};

}  // namespace

std::shared_ptr<Source> chunk_source(const Dataset& dataset, const Field& field, const Dims& shape,
                                     const std::string& name) {
  // The library reads a padded chunk, so a hollow one must not be a piece.
  const bool raw = !dataset.chunk.empty() && dataset.filters.decodable() &&
                   dataset.is_direct(field) &&
                   (shape == dataset.shape || !has_hollow_chunks(dataset));
  const Dims piece = raw ? dataset.chunk : library_pieces(dataset, field, shape);
  return std::make_shared<FieldSource>(dataset, field, shape, piece, raw, name);
}

}  // namespace nxa::hdf5
