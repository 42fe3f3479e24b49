#include "formats/zarr/encoding.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/elements/chunked_source.hpp"

namespace nxa::zarr {
namespace {

/// Dask's chunks are up to about this size. A larger one must be held whole to be written.
constexpr std::int64_t most_kept_bytes = 256 << 20;

/// A copy keeps its chunks, even those that reach past its edge to leave room for more.
std::optional<Dims> kept_chunks(const ArraySpec& spec) {
  if (!spec.has_input_form || !spec.input_chunks) return std::nullopt;
  const int width = width_of(spec.dtype);
  if (product(*spec.input_chunks) <= large_chunk_bytes / width) return spec.input_chunks;
  // A small array must not cost the memory of a vast chunk.
  Dims useful = ChunkGrid(spec.shape, *spec.input_chunks).useful_chunk();
  return product(useful) <= most_kept_bytes / width ? std::optional(useful) : std::nullopt;
}

/// Whether the shards that were asked for end within the array along this axis.
bool is_cut_by_shards(const ArraySpec& spec, int axis) {
  return spec.shards && (*spec.shards)[axis] > 0 && (*spec.shards)[axis] < spec.shape[axis];
}

bool fits_shards(const Dims& chunk, const ArraySpec& spec) {
  return std::ranges::all_of(all_axes(chunk.size()), [&](std::int64_t number) {
    const auto axis = int(number);
    return !is_cut_by_shards(spec, axis) || (*spec.shards)[axis] % chunk[axis] == 0;
  });
}

/// Near `wanted`. Where a shard's extent has no such divisor, it is often better left whole.
std::int64_t divisor_near(std::int64_t extent, std::int64_t wanted) {
  const std::int64_t divisor = largest_divisor(extent, wanted);
  return wanted / divisor > extent / wanted ? extent : divisor;
}

Dims chunks_for(const ArraySpec& spec) {
  if (spec.chunks) return *spec.chunks;
  if (std::optional<Dims> kept = kept_chunks(spec); kept && fits_shards(*kept, spec)) return *kept;
  Dims shard = spec.shape;
  for (int axis = 0; axis < shard.size(); ++axis) {
    if (is_cut_by_shards(spec, axis)) shard[axis] = (*spec.shards)[axis];
  }
  Dims chunk = automatic_chunks(shard, width_of(spec.dtype), spec.input_chunks);
  for (int axis = 0; axis < shard.size(); ++axis) {
    if (is_cut_by_shards(spec, axis)) chunk[axis] = divisor_near(shard[axis], chunk[axis]);
  }
  return chunk;
}

/// Each extent grows to whole chunks, at least one.
Dims in_whole_chunks(Dims shard, const Dims& chunk) {
  for (int axis = 0; axis < shard.size(); ++axis) {
    shard[axis] = std::max<std::int64_t>(ceil_div(shard[axis], chunk[axis]), 1) * chunk[axis];
  }
  return shard;
}

std::optional<Dims> shards_for(const ArraySpec& spec, const Dims& chunk, Version version) {
  if (spec.shards && version == Version::v2) {
    fail("version 2 of Zarr has no shards; leave {} out, or write version 3", Setting::shards);
  }
  if (!fits_shards(chunk, spec)) {
    fail("its shards {} are no multiple of its chunks {}; give {} that are, such as {}",
         *spec.shards, chunk, Setting::shards,
         fmt::join(in_whole_chunks(*spec.shards, chunk), ","));
  }
  const bool is_copy = version == Version::v3 && !spec.chunks && kept_chunks(spec);
  const std::optional<Dims>& shard = spec.shards || !is_copy ? spec.shards : spec.input_shards;
  if (!shard || chunk.empty()) return std::nullopt;
  return in_whole_chunks(*shard, chunk);
}

/// The `_FillValue`, if the dtype holds it.
std::optional<Array> missing_mark(const ArraySpec& spec) {
  const Attribute* mark = find_attribute(spec.attributes, "_FillValue");
  const Array* number = mark != nullptr && !spec.text ? std::get_if<Array>(&mark->value) : nullptr;
  return number != nullptr && number->size() == 1 ? cast_exactly(*number, spec.dtype)
                                                  : std::nullopt;
}

/// The input's, else what marks missing values, else 0: the first that the dtype holds.
Array v3_fill(const ArraySpec& spec) {
  std::optional<Array> value;
  if (spec.input_fill_value && !spec.text) value = cast_exactly(*spec.input_fill_value, spec.dtype);
  if (!value) value = missing_mark(spec);
  return value.value_or(array_of(Dtype::int8, {}, std::vector<std::int8_t>{0}));
}

}  // namespace

Tiling tiling_of(const ArraySpec& spec, Version version) {
  const Dims chunk = chunks_for(spec);
  if (product(chunk) > max_chunk_bytes / width_of(spec.dtype)) {
    fail("chunks of {} are past the limit of {}; give smaller {}", chunk,
         size_text(max_chunk_bytes), Setting::chunks);
  }
  const std::optional<Dims> shard = shards_for(spec, chunk, version);
  if (shard && product(chunk_counts(*shard, chunk)) > max_chunks_in_shard) {
    fail("shards of {} are past the limit of {} chunks of {}; give smaller {}", *shard,
         grouped(max_chunks_in_shard), chunk, Setting::shards);
  }
  return {chunk, shard};
}

ArrayEncoding encoding_of(const ArraySpec& spec, Version version, bool is_ome_level) {
  const Compression compression = spec.compression.value_or(Compression{Compression::Codec::zstd});
  ArrayEncoding encoding{.version = version,
                         .tiling = tiling_of(spec, version),
                         .codec = compression.codec,
                         .level = level_of(compression)};
  if (version == Version::v3) {
    encoding.fill = v3_fill(spec);
    return encoding;
  }
  // Only OME-Zarr needs slashes, which the oldest readers lack.
  encoding.keys = {.prefixed = false, .separator = is_ome_level ? '/' : '.'};
  encoding.fill = missing_mark(spec);  // xarray would take any other for one too.
  encoding.fill_marks_missing = encoding.fill && !is_ome_level;
  return encoding;
}

}  // namespace nxa::zarr
