#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/message.hpp"
#include "formats/storage/input_folder.hpp"

namespace nxa {

class FileLock;

/// A complete file or folder that is about to take the place of another.
struct Replacement {
  std::filesystem::path fresh;
  std::optional<std::filesystem::path> added_to;  ///< The old one, if its other arrays are to stay.
  std::string group;                              ///< Where the two lie, if within a store.
};

struct WriteOptions {
  /// Whether an existing file keeps its other arrays. If not, the whole file is new.
  bool add = false;

  /// Whether an existing file, or when adding an existing array, may be replaced.
  bool overwrite = false;

  /// Whether adding may change the file itself instead of a copy, and so damage it if it fails.
  bool in_place = false;

  /// Whether other ranks are to write to it too.
  bool is_shared = false;

  /// Whether the output is a model's folder.
  bool is_model = false;

  /// If not 0, each of its files holds at most this many bytes of arrays, or else one array.
  std::int64_t shard_size = 0;

  std::optional<std::int64_t> zarr_format;  ///< As in SaveOptions.

  /// The destination's lock, if the run holds it already.
  std::shared_ptr<const FileLock> lock;

  /// A server has no locks. If not "", just the version with this ETag may be replaced there.
  std::string etag;

  /// If set, it may throw to keep the old file.
  std::function<void(const Replacement&)> check_replacement;

  Warn warn;

  /// For an output that is a folder too.
  InputFolder input;
};

}  // namespace nxa
