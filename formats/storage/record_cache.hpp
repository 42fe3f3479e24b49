#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <semaphore>
#include <span>
#include <unordered_map>
#include <utility>

#include "array/memory.hpp"
#include "base/file.hpp"

namespace nxa {

/// To read one field of a table is to go over all of its records, so a job on 200 fields would go
/// over them 200 times. After a few times, this keeps the table's pieces in $TMPDIR, transposed
/// byte by byte, so that each field is one run there. Safe from many threads.
class RecordCache {
 public:
  RecordCache(std::int64_t records, std::int64_t record_bytes)
      : records_(records), record_bytes_(record_bytes) {}

  [[nodiscard]] std::int64_t records() const { return records_; }
  [[nodiscard]] std::int64_t record_bytes() const { return record_bytes_; }

  /// Whether a field that spans so many bytes would gain.
  [[nodiscard]] static bool suits(std::int64_t width, std::int64_t record_bytes) {
    return 8 * width <= record_bytes && width < 4096 && record_bytes <= 256 << 10;
  }

  /// Notes that so many records are read from the table itself. Returns whether to keep them,
  /// which pays sooner if they come from a server.
  [[nodiscard]] bool note_reading(std::int64_t records, bool is_remote);

  /// `read` gives the piece's records, for which it may take room. Nothing is kept if $TMPDIR is
  /// full.
  void keep(std::int64_t piece,
            const std::function<std::span<const std::byte>(Scratch& room)>& read);

  /// If it has the piece: writes the `width` bytes at `offset` of each record to `to`, end to end.
  [[nodiscard]] bool take(std::int64_t piece, std::int64_t offset, std::int64_t width,
                          std::span<std::byte> to) const;

 private:
  void store(std::int64_t piece, std::span<const std::byte> records);

  std::int64_t records_;
  std::int64_t record_bytes_;
  std::atomic<std::int64_t> records_read_ = 0;
  std::atomic<bool> has_failed_ = false;

  std::counting_semaphore<> keepers_{4};  // Their buffers are outside the budget.

  mutable std::mutex mutex_;
  std::optional<File> file_;
  std::int64_t size_ = 0;
  std::unordered_map<std::int64_t, std::int64_t> places_;
};

/// Those of one file's tables, by where they lie. Safe from many threads.
class RecordCaches {
 public:
  /// An offset in the file, and for a member of an archive one in that member.
  using Address = std::pair<std::int64_t, std::int64_t>;

  /// Only the latest few stay, as each may hold a descriptor.
  [[nodiscard]] std::shared_ptr<RecordCache> at(Address address, std::int64_t records,
                                                std::int64_t record_bytes);

 private:
  std::mutex mutex_;
  std::map<Address, std::shared_ptr<RecordCache>> caches_;
};

}  // namespace nxa
