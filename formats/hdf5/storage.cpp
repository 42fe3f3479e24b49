#include "formats/hdf5/storage.hpp"

#include <algorithm>

#include "formats/common/chunked_source.hpp"
#include "formats/common/framing.hpp"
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

  // Other filters have no highest ratio: scale-offset keeps any constant chunk in a few bytes.
  return Filters(properties).decodable() &&
         claimed_bytes(dataset.id, elements) / highest_ratio::zstd > double(stored);
}

bool is_unwritten(hid_t dataset, hid_t properties) {
  if (H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) != 0) {
    return false;
  }
  H5D_space_status_t status = H5D_SPACE_STATUS_ERROR;
  check(H5Dget_space_status(dataset, &status));
  return status == H5D_SPACE_STATUS_NOT_ALLOCATED;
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
