#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>

#include "formats/storage/store.hpp"

namespace nxa::zarr {

/// Throws Error if `folder` has gained or lost a blob since the store was opened.
void check_folder(const Store& store, const std::string& folder);

/// Notices an array's chunks being written, added or removed after its store was opened. There may
/// be millions, of which a run reads few, so it goes by their times and keeps no version of each.
/// Safe from many threads. Errors name the file or folder.
class ChunkWatch {
 public:
  /// `store` must outlive this.
  ChunkWatch(const Store& store, std::string array);

  /// Comes after looking for the chunk `key`, found or not.
  void note_lookup(const std::string& key, bool is_absent);

  /// Comes after reading from a chunk's blob.
  void check(const Blob& chunk) const;

  /// Comes before what was read is trusted.
  void finish();

 private:
  [[nodiscard]] bool is_array_replaced() const;
  void check_array_is_there() const;
  void check_folders();

  const Store& store_;
  std::string array_;
  std::unique_ptr<Blob> folder_;  // Null where folders have no versions.
  std::string metadata_key_;
  std::optional<FileVersion> metadata_;  // Its mode, owner and links stand for those of the chunks.
  std::mutex mutex_;
  std::int64_t lookups_ = 0;
  bool has_gaps_ = false;
  std::unordered_set<std::string> unchecked_folders_;
};

}  // namespace nxa::zarr
