#include "formats/hdf5/storage.hpp"

#include <algorithm>

#include "formats/elements/chunked_source.hpp"
#include "formats/hdf5/filters.hpp"

namespace nxa::hdf5 {
namespace {

double claimed_bytes(hid_t dataset, std::int64_t elements) {
  return double(elements) * double(H5Tget_size(Id(H5Dget_type(dataset))));
}

}  // namespace

bool is_large(hid_t dataset, std::int64_t elements) {
  return claimed_bytes(dataset, elements) > large_chunk_bytes;
}

bool exceeds_storage(const Object& dataset, std::int64_t elements) {
  if (!is_large(dataset.id, elements)) return false;
  const Id properties(H5Dget_create_plist(dataset.id));
  if (H5Pget_external_count(properties) != 0) return false;
  const hsize_t stored =
      std::min(H5Dget_storage_size(dataset.id), hsize_t(dataset.file->input()->size()));
  if (stored == 0) return true;

  // No part of an element is less than a quarter as large in the file as in memory.
  const double least = claimed_bytes(dataset.id, elements) / 4;
  return least / Filters(properties).highest_ratio() > double(stored);
}

std::int64_t stored_chunks(hid_t dataset) {
  hsize_t chunks = 0;
  check(H5Dget_num_chunks(dataset, Id(H5Dget_space(dataset)), &chunks));
  return std::int64_t(chunks);
}

// The library's own status of a dataset adds up sizes, which damage can make 0.
bool is_unwritten(const Object& dataset) {
  const Id properties(H5Dget_create_plist(dataset.id));
  const H5D_layout_t layout = H5Pget_layout(properties);
  if (layout == H5D_CHUNKED) return stored_chunks(dataset.id) == 0;
  if (layout != H5D_CONTIGUOUS || H5Pget_external_count(properties) != 0) return false;

  // Older releases add the user block's size even to an undefined address.
  const haddr_t address = H5Dget_offset(dataset.id);
  return address == HADDR_UNDEF || address == HADDR_UNDEF + user_block_bytes(dataset.file->id());
}

bool lacks_chunk(hid_t dataset, const Dims& start) {
  const Sizes place(start);
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(dataset, place.data(), &size) >= 0 && size > 0) return false;

  // This call is slow, but tells an absent chunk from a damaged index.
  haddr_t address = 0;
  unsigned skipped = 0;
  check(H5Dget_chunk_info_by_coord(dataset, place.data(), &skipped, &address, &size));
  return address == HADDR_UNDEF;
}

}  // namespace nxa::hdf5
