#include "formats/hdf5/joined_chunks.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "base/names.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/hdf5/reader.hpp"
#include "formats/hdf5/stored_chunks.hpp"

namespace nxa::hdf5 {
namespace {

constexpr std::string_view coding_mark = "hdf5 ";

struct StoredFilter {
  H5Z_filter_t id = 0;
  unsigned flags = 0;
  std::vector<unsigned> values;
};

std::vector<StoredFilter> filters_in(hid_t properties) {
  std::vector<StoredFilter> filters(check(H5Pget_nfilters(properties)));
  for (unsigned i = 0; i < filters.size(); ++i) {
    StoredFilter& filter = filters[i];
    std::size_t count = 32;
    filter.values.resize(count);
    filter.id = check(H5Pget_filter2(properties, i, &filter.flags, &count, filter.values.data(), 0,
                                     nullptr, nullptr));
    filter.values.resize(std::min(count, filter.values.size()));
  }
  return filters;
}

/// Those whose settings the library works out in the same way for the new dataset.
bool is_plain(const StoredFilter& filter) {
  constexpr H5Z_filter_t zstd = 32015;
  return filter.id == H5Z_FILTER_DEFLATE || filter.id == H5Z_FILTER_SHUFFLE ||
         filter.id == H5Z_FILTER_FLETCHER32 || filter.id == zstd;
}

Object part_in(const Reader& reader, const std::string& name) {
  const Object group = follow_path(*root_read_by(reader), parent_name(name)).value();
  return follow_link(group, link_name(group.id, last_part(name))).value();
}

}  // namespace

std::string chunk_coding(const Dataset& dataset, const Field& field, const Dims& shape) {
  const bool is_simple = field.name.empty() && field.extents.empty() && shape == dataset.shape;
  if (dataset.filters.empty() || !is_simple ||
      H5Tequal(dataset.type, type_of(field.number.dtype)) <= 0)
    return "";
  unsigned edges = 0;
  check(H5Pget_chunk_opts(dataset.properties, &edges));
  const std::vector<StoredFilter> filters = filters_in(dataset.properties);
  if (edges != 0 || !std::ranges::all_of(filters, is_plain)) return "";

  // A chunk that was never written would have the fill value of its own file.
  hsize_t written = 0;
  check(H5Dget_num_chunks(dataset.object.id, Id(H5Dget_space(dataset.object.id)), &written));
  if (std::int64_t(written) != product(chunk_counts(shape, dataset.chunk))) return "";

  std::string coding = fmt::format("{}{} {}", coding_mark, field.number.dtype, dataset.chunk);
  for (const StoredFilter& filter : filters) coding += fmt::format(" {}", filter.id);
  return coding;
}

bool has_copyable_parts(const ArraySpec& spec) {
  return spec.parts && spec.parts->chunk_coding.starts_with(coding_mark);
}

void take_storage(const Parts& parts, hid_t properties) {
  const std::shared_ptr<const Reader> reader = parts.open(0);
  const Lock lock;
  const Id stored(H5Dget_create_plist(part_in(*reader, parts.parts[0].name).id));
  const Dims chunk = chunk_of(stored);
  check(H5Pset_chunk(properties, chunk.size(), Sizes(chunk).data()));
  for (const StoredFilter& filter : filters_in(stored)) {
    check(H5Pset_filter(properties, filter.id, filter.flags, filter.values.size(),
                        filter.values.data()));
  }
}

void copy_chunks(const Parts& parts, hid_t dataset, const std::string& context) {
  ChunkBytes bytes;
  for (std::size_t number = 0; number < parts.parts.size(); ++number) {
    const std::shared_ptr<const Reader> reader = parts.open(number);
    const Object part = locked(context, [&] { return part_in(*reader, parts.parts[number].name); });
    const ChunkGrid grid = locked(context, [&] {
      return ChunkGrid(shape_of(Id(H5Dget_space(part.id))),
                       chunk_of(Id(H5Dget_create_plist(part.id))));
    });
    const Dims counts = chunk_counts(grid.shape(), grid.chunk());
    for (std::int64_t chunk = 0; chunk < product(counts); ++chunk) {
      Dims start = grid.box(unravel(chunk, counts)).start;
      locked(context, [&] {
        const std::optional<std::uint32_t> skipped = read_stored_chunk(part, start, bytes);
        if (!skipped) throw Obstacle("a chunk of an input is gone");
        start[parts.axis] += parts.parts[number].start;
        check(H5Dwrite_chunk(dataset, H5P_DEFAULT, *skipped, Sizes(start).data(),
                             bytes.bytes().size(), bytes.bytes().data()));
      });
    }
    std::ignore = parts.open(number);  // Checks that it has not changed.
  }
}

}  // namespace nxa::hdf5
