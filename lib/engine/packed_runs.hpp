// Runs of sub-byte elements, which have a byte each in memory and share bytes in a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>

#include "base/file.hpp"
#include "nxa/dtype.hpp"

namespace nxa {

using ReadPackedBytes = std::function<void(std::int64_t first, std::span<std::byte> bytes)>;

/// Reads and unpacks a run. `read` is asked for its bytes in order, counted from position 0.
void read_packed(const ReadPackedBytes& read, Dtype dtype, std::int64_t position,
                 std::int64_t count, std::byte* to);

/// Packs and writes runs. Safe from many threads.
class PackedWriter {
 public:
  /// Position 0 is at `offset`. A sequential file is there already, and gets its `size` elements in
  /// order; any other must be readable, and long enough. `file` must outlive this.
  PackedWriter(const File& file, Dtype dtype, std::int64_t size, std::int64_t offset = 0,
               bool sequential = false);

  void write(std::int64_t position, std::int64_t count, const std::byte* values);

 private:
  /// For elements that share their byte with another run's.
  void write_in_byte(std::int64_t position, std::int64_t count, const std::byte* values);
  void put(std::int64_t byte, std::span<const std::byte> bytes) const;

  const File& file_;
  int bits_;
  int per_byte_;
  std::int64_t size_;
  std::int64_t offset_;
  bool sequential_;
  std::mutex edge_mutex_;
  std::byte edge_{};  // Waits here for the next run, in a stream.
};

}  // namespace nxa
