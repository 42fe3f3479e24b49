#include "formats/hdf5/dataset.hpp"

#include "array/axes.hpp"
#include "formats/elements/fill.hpp"
#include "formats/elements/flat.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/chunk_source.hpp"
#include "formats/hdf5/matlab.hpp"

namespace nxa::hdf5 {
namespace {

/// Where the field lies in its file, if the dataset is one written range of that file's bytes.
std::optional<FlatStorage> flat_storage(const Dataset& dataset, const Field& field) {
  if (H5Pget_layout(dataset.properties) != H5D_CONTIGUOUS || !dataset.is_direct(field) ||
      H5Pget_external_count(dataset.properties) != 0) {
    return std::nullopt;
  }
  const haddr_t address = H5Dget_offset(dataset.object.id);
  const hsize_t stored = H5Dget_storage_size(dataset.object.id);
  if (address == HADDR_UNDEF || stored == 0) return std::nullopt;

  const auto element_bytes = std::int64_t(H5Tget_size(dataset.type));
  const auto file_bytes = hsize_t(dataset.object.file->input()->size());
  if (address > file_bytes || stored > file_bytes ||
      std::int64_t(stored) / element_bytes < product(dataset.shape)) {
    throw Obstacle("damaged: its storage does not fit its shape and its file",
                   Obstacle::Kind::damage);
  }
  FlatStorage storage{.offset = std::int64_t(address) + field.offset,
                      .big_endian = field.number.big_endian};
  if (field.bytes() != element_bytes) {
    storage.extents = with_extents({product(dataset.shape)}, field);
    storage.byte_strides = field.strides;
    storage.byte_strides.insert(0, element_bytes);
    storage.table_offset = std::int64_t(address);
    storage.table = dataset.object.file->input()->record_caches().at(
        {storage.table_offset, 0}, storage.extents[0], element_bytes);
  }
  return storage;
}

}  // namespace

Dataset::Dataset(Object opened, std::optional<Dtype> opaque_dtype)
    : object(std::move(opened)),
      outside(examine_outside_data(object)),
      properties(H5Dget_create_plist(object.id)),
      type(H5Dget_type(object.id)),
      chunk(chunk_of(properties)),
      filters(properties),
      fields(fields_of(type, opaque_dtype)) {
  const Id space(H5Dget_space(object.id));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) {
    // That is AnnData's None, which in Zarr it stores as one False.
    if (text_attribute(object.id, "encoding-type") != "null" || fields.size() != 1) {
      throw Obstacle("a null dataspace", Obstacle::Kind::not_numeric);
    }
    stands_for_zeros = true;
    fields[0].number = {Dtype::boolean};
    fields[0].strings.reset();
    return;
  }
  shape = shape_of(space);
  if (!chunk.empty() && (chunk.size() != shape.size() || product(chunk) == 0)) {
    throw Obstacle(fmt::format("damaged: it has the shape {} and the chunks {}", shape, chunk),
                   Obstacle::Kind::damage);
  }
  if (const std::optional<EmptyArray> empty = matlab_empty_array(object.id, shape)) {
    stands_for_zeros = true;
    shape = empty->shape;
    chunk = {};
    fields[0].number = {empty->dtype};
  }
}

void Dataset::require_readable(const Field& field) const {
  if (field.obstacle) throw Obstacle(*field.obstacle);
  if (!filters.decodable() || !is_direct(field)) filters.require_in_library();
}

bool Dataset::is_direct(const Field& field) const {
  return !field.number.converted && has_stored_layout(type);
}

Dims with_extents(Dims outer, const Field& field) {
  for (const std::int64_t extent : field.extents) outer.push_back(extent);
  return outer;
}

std::shared_ptr<Source> field_source(const Dataset& dataset, const Field& field, const Dims& shape,
                                     const std::string& name) {
  if (const Dtype dtype = field.number.dtype; dataset.stands_for_zeros) {
    return fill_source(name, shape, {dtype, std::vector<std::byte>(width_of(dtype))});
  }
  if (const auto storage = flat_storage(dataset, field); storage && shape == dataset.shape) {
    const Layout layout(with_extents(shape, field));
    // While the library has the file open, its lock keeps writers out.
    const std::shared_ptr<InputFile> input(dataset.object.file, dataset.object.file->input().get());
    return flat_source(input, {.name = name, .dtype = field.number.dtype, .layout = layout},
                       *storage);
  }
  return chunk_source(dataset, field, shape, name);
}

}  // namespace nxa::hdf5
