// Arrays that are stored as a checksum for each block, and then one aligned run of bytes.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "formats/native/description.hpp"
#include "formats/native/index.hpp"

namespace nxa::native {

/// Plain data, cut into the blocks that have a checksum each.
struct Blocks {
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::int64_t block_bytes = 0;

  /// Those of a pair of records. Throws Damage, starting with `label`, unless they fit together.
  [[nodiscard]] static Blocks of(const Record& sums, const std::optional<Record>& data,
                                 const std::string& label);

  [[nodiscard]] std::int64_t count() const { return ceil_div(size, block_bytes); }
  [[nodiscard]] std::int64_t start(std::int64_t block) const { return block * block_bytes; }
  [[nodiscard]] std::int64_t end(std::int64_t block) const {
    return std::min(start(block + 1), size);
  }

  /// Both throw Damage, starting with `label`.
  void check(std::int64_t block, Bytes bytes, std::uint64_t sum, const std::string& label) const;
  void check_size(const Description& array, const std::string& label) const;
};

/// Writes what follows the array's description, to a file that can seek, and completes its entry.
void write_plain(RecordWriter& records, const Description& array,
                 const std::function<void(Sink&)>& fill, Entry& entry);

/// `sums` are the array's checksums, in a file that can seek and whose records end at `length`.
/// A block is checked when a read first touches it.
[[nodiscard]] std::shared_ptr<Source> plain_source(std::shared_ptr<InputFile> file,
                                                   const Description& array, std::string label,
                                                   const Record& sums, std::int64_t length);

}  // namespace nxa::native
