// The index: where each array and group of a file lies.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/native/record.hpp"

namespace nxa::native {

struct Entry {
  std::int64_t offset = 0;  ///< Of the description.
  std::int64_t table = 0;   ///< Of an array's chunk table, or the checksums of its plain data.
  std::int64_t stored_bytes = 0;
  bool is_array = false;

  friend bool operator==(const Entry&, const Entry&) = default;
};

using Directory = std::map<std::string, Entry>;

/// A chain of records. Each commit adds one, which takes in those before it that are no larger, so
/// the chain stays short and an entry is rewritten only a few times.
class Index {
 public:
  Index() = default;

  /// That of a file whose records end at `length`. Throws Damage.
  Index(InputFile& file, std::int64_t length);

  [[nodiscard]] Directory directory() const;

  /// Of all the records. Older writers leave it out.
  [[nodiscard]] std::optional<Digest> digest() const { return digest_; }

  /// Writes the index and the tail that end a commit which has `added` these.
  void write(RecordWriter& records, Directory added) const;

 private:
  struct Link {
    std::int64_t offset = 0;
    Directory entries;
  };
  std::vector<Link> links_;  // The newest first.
  std::optional<Digest> digest_;
};

}  // namespace nxa::native
