// Lets the library read a remote file through its InputFile.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/hdf5/library.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa::hdf5 {

/// For reading. Under these properties the library can open no other file, so a remote one never
/// leads it to a local one. `input` must outlive the file.
[[nodiscard]] hid_t open_remote(InputFile& input, hid_t access);

/// While this lives, the library's read into `to` on this thread is only noted, so that it can be
/// made later, without the library's lock.
class DeferredRead {
 public:
  explicit DeferredRead(const void* to);
  DeferredRead(const DeferredRead&) = delete;
  DeferredRead& operator=(const DeferredRead&) = delete;
  ~DeferredRead();

  /// Nothing if the library has made the read.
  [[nodiscard]] static std::optional<std::int64_t> offset();
};

/// Throws the failure that this thread's latest read has hidden from the library, if there is one.
void rethrow_remote_failure();

}  // namespace nxa::hdf5
