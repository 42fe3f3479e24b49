#include "formats/hdf5/library.hpp"

#include <cerrno>
#include <system_error>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "formats/hdf5/remote_driver.hpp"

namespace nxa::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

int disk_error = 0;  // The first under the present lock.

void note_disk_error() {
  const bool of_disk = errno == EIO || errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  if (disk_error == 0 && of_disk) disk_error = errno;
}

void start_library() {
  // After a failed write, the library's clean-up at exit would close the file again, and crash.
  H5dont_atexit();
  // A plugin would bring a second copy of the library, and results that differ between machines.
  H5PLset_loading_state(0);
  // Later releases still search the plugins' folders after a failed open, which overwrites errno.
  unsigned folders = 0;
  H5PLsize(&folders);
  while (folders > 0) H5PLremove(--folders);
}

herr_t keep_first_cause(unsigned depth, const H5E_error2_t* error, void* cause) {
  if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(cause) = error->desc;
  return 0;
}

}  // namespace

Lock::Lock(std::string_view place, std::int64_t bytes)
    : guard_(library_mutex()), watch_(place, bytes) {
  [[maybe_unused]] static const bool started = (start_library(), true);
  // A thread-safe build keeps this setting for each thread.
  [[maybe_unused]] thread_local const herr_t silent = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  note_disk_error();
  if (!Watch::is_nested()) disk_error = 0;
  errno = 0;
}

void check_disk() {
  rethrow_remote_failure();
  note_disk_error();
  if (disk_error != 0) throw Obstacle(std::generic_category().message(disk_error));
}

void throw_library_error() {
  check_disk();
  if (errno == EMFILE) throw Obstacle(std::generic_category().message(std::exchange(errno, 0)));
  std::string cause = "no cause given";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first_cause, &cause);
  // What a later release of the library wrote has a version or a class that this one rejects.
  const bool too_new = cause.find("version") != cause.npos || cause.find("unknown") != cause.npos;
  throw Obstacle(fmt::format("the HDF5 library reports: {}", cause),
                 too_new ? Obstacle::Kind::unreadable : Obstacle::Kind::damage);
}

void fail_at(std::string_view context, const Obstacle& obstacle) {
  if (obstacle.kind() == Obstacle::Kind::damage)
    fail_damaged("{}: {}", context, obstacle.message());
  fail("{}: {}", context, obstacle.message());
}

Id::Id(const Id& other) : id_(other.id_) {
  if (id_ < 0) return;
  const Lock lock;
  check(H5Iinc_ref(id_));
}

Id::~Id() {
  if (id_ < 0) return;
  const Lock lock;
  H5Idec_ref(id_);
}

void Id::close() {
  const Lock lock;
  check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)));
}

Dims to_shape(const hsize_t* sizes, int rank) {
  Dims shape(sizes, sizes + rank);
  try {
    check_shape(shape);
  } catch (const Error& error) {
    throw Obstacle(error.what());
  }
  return shape;
}

Dims shape_of(hid_t space) {
  hsize_t sizes[H5S_MAX_RANK];
  return to_shape(sizes, check(H5Sget_simple_extent_dims(space, sizes, nullptr)));
}

std::vector<bool> unlimited_axes(hid_t space) {
  hsize_t maxima[H5S_MAX_RANK];
  std::vector<bool> unlimited(check(H5Sget_simple_extent_dims(space, nullptr, maxima)));
  for (std::size_t axis = 0; axis < unlimited.size(); ++axis) {
    unlimited[axis] = maxima[axis] == H5S_UNLIMITED;
  }
  return unlimited;
}

Id make_space(const Dims& shape, const std::vector<bool>& unlimited) {
  if (shape.empty()) return Id(H5Screate(H5S_SCALAR));
  std::vector<hsize_t> maxima(shape.begin(), shape.end());
  for (std::size_t axis = 0; axis < unlimited.size(); ++axis) {
    if (unlimited[axis]) maxima[axis] = H5S_UNLIMITED;
  }
  return Id(H5Screate_simple(shape.size(), Sizes(shape).data(), maxima.data()));
}

void select_box(hid_t space, const Dims& start, const Dims& count) {
  if (count.empty()) return;
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, Sizes(start).data(), nullptr,
                            Sizes(count).data(), nullptr));
}

Dims chunk_of(hid_t properties) {
  if (check(H5Pget_layout(properties)) != H5D_CHUNKED) return {};
  hsize_t sizes[H5S_MAX_RANK];
  return to_shape(sizes, check(H5Pget_chunk(properties, H5S_MAX_RANK, sizes)));
}

bool has_fill_value(hid_t properties) {
  H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
  check(H5Pfill_value_defined(properties, &kind));
  return kind == H5D_FILL_VALUE_USER_DEFINED;
}

hsize_t user_block_bytes(hid_t file) {
  hsize_t bytes = 0;
  check(H5Pget_userblock(Id(H5Fget_create_plist(file)), &bytes));
  return bytes;
}

void check_no_nul(std::string_view name) {
  if (name.find('\0') != name.npos) throw Obstacle("HDF5 holds no name with a NUL in it");
}

std::string take_text(char* text) {
  std::string copy = text != nullptr ? text : "";
  H5free_memory(text);
  return copy;
}

}  // namespace nxa::hdf5
