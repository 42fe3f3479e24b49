// The terms on which the HDF5 library is called: one lock, owned ids, failures as exceptions.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "formats/hdf5/watch.hpp"

namespace nxa::hdf5 {

/// Held around every call of the library, which may be built without locks of its own. A thread may
/// hold it twice. Functions in this folder expect it, unless they implement an outside interface.
class Lock {
 public:
  /// The arguments are those of a Watch.
  explicit Lock(std::string_view place = "", std::int64_t bytes = 0);

 private:
  std::lock_guard<std::recursive_mutex> guard_;
  Watch watch_;
};

/// Why an object cannot be read or written. The message names neither it nor its file.
class Obstacle : public Error {
 public:
  enum class Kind {
    unreadable,   ///< Numbers may lie behind it.
    not_numeric,  ///< None do.
    damage,
  };

  explicit Obstacle(const Message& reason, Kind kind = Kind::unreadable)
      : Error(reason), kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// Throws "`context`: REASON", as Damage or as a plain Error.
[[noreturn]] void fail_at(std::string_view context, const Obstacle& obstacle);

/// Throws Obstacle with the first cause of the last call's failure.
[[noreturn]] void throw_library_error();

/// Throws Obstacle if the disk has failed under the library while the lock was held.
/// Such a failure must not pass for an attribute or a chunk that is not there. Nor does the library
/// report every one: its stdio driver ignores a write that fails just before it truncates the file.
void check_disk();

/// The result of a call of the library, unless it tells of a failure.
template <class Result>
Result check(Result result) {
  if (result < 0) throw_library_error();
  return result;
}

/// Runs `work` under the lock. An Obstacle ends in fail_at().
template <class Work>
auto locked(std::string_view context, Work work) {
  const Lock lock(context);
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      check_disk();
    } else {
      auto result = work();
      check_disk();
      return result;
    }
  } catch (const Obstacle& obstacle) {
    fail_at(context, obstacle);
  }
}

/// A counted reference to anything that the library has an id for. It locks for itself.
class Id {
 public:
  Id() = default;

  /// Takes over the result of a call, and checks it.
  explicit Id(hid_t id) : id_(check(id)) {}
  Id(const Id& other);
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();

  /// Lets go now, to learn whether what was left to write could be written.
  void close();

  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// Dims, as the library takes them.
class Sizes {
 public:
  explicit Sizes(const Dims& dims) : values_(dims.begin(), dims.end()) {}

  [[nodiscard]] const hsize_t* data() const { return values_.data(); }

 private:
  std::vector<hsize_t> values_;
};

/// Throws Obstacle past the limits of a Layout.
[[nodiscard]] Dims to_shape(const hsize_t* sizes, int rank);

/// The shape of a dataspace that is not null.
[[nodiscard]] Dims shape_of(hid_t space);
[[nodiscard]] std::vector<bool> unlimited_axes(hid_t space);

/// `unlimited` has an entry for each axis, or none.
[[nodiscard]] Id make_space(const Dims& shape, const std::vector<bool>& unlimited = {});

/// Selects `count` indices from `start` on, unless the rank is 0.
void select_box(hid_t space, const Dims& start, const Dims& count);

/// The chunk shape in a dataset's creation properties; empty if it has no chunks.
[[nodiscard]] Dims chunk_of(hid_t properties);

/// Whether a dataset's creation properties have a fill value other than the default of zeros.
[[nodiscard]] bool has_fill_value(hid_t properties);

[[nodiscard]] hsize_t user_block_bytes(hid_t file);

/// The text that `get(buffer, size)` writes, which returns its full length, as snprintf does.
template <class Get>
std::string get_text(Get get) {
  std::string text(check(get(nullptr, 0)), '\0');
  check(get(text.data(), text.size() + 1));
  return text;
}

/// Throws Obstacle for a name that the library would cut short.
void check_no_nul(std::string_view name);

/// Takes over text that the library allocated; null gives "".
[[nodiscard]] std::string take_text(char* text);

}  // namespace nxa::hdf5
