// The records of a zip archive, with those for sizes and offsets past 4 GiB.
//
// libarchive passes a member's bytes through one thread, in order: reading a stored member that way
// takes three times as long, and loading the library about doubles the start-up time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/storage/input_file.hpp"

namespace nxa::zip {

inline constexpr std::int64_t max_directory_bytes = 256 << 20;

inline constexpr std::uint16_t stored_method = 0;
inline constexpr std::uint16_t deflate_method = 8;

/// A member as the central directory has it; a local header may lack the sizes and the CRC.
struct Entry {
  std::string name;
  std::uint16_t flags = 1 << 11;  ///< The name is in UTF-8.
  std::uint16_t method = stored_method;
  std::uint32_t time = 0x21 << 16;  ///< 1 January 1980, so that equal arrays give equal files.
  std::uint32_t crc = 0;
  std::int64_t stored_bytes = 0;
  std::int64_t bytes = 0;
  std::int64_t offset = 0;  ///< Of the local header.

  /// Where the next member or the directory starts. Not written.
  std::int64_t end = 0;

  [[nodiscard]] bool encrypted() const { return (flags & 1) != 0; }
  [[nodiscard]] bool is_readable() const {
    return !encrypted() && (method == stored_method || method == deflate_method);
  }
};

/// What an entry that is not readable holds, for a message: "encrypted data".
[[nodiscard]] std::string obstacle_of(const Entry& entry);

/// By its first bytes.
[[nodiscard]] bool is_archive(InputFile& file);

/// In the directory's order. Throws Damage, also if members overlap. `file` is not a stream.
[[nodiscard]] std::vector<Entry> read_directory(InputFile& file);

/// Where the member's stored bytes start, by its local header. Throws Damage.
[[nodiscard]] std::int64_t data_offset(InputFile& file, const Entry& entry);

/// Its length depends on the name alone, so it can be written after the data.
[[nodiscard]] std::string local_header(const Entry& entry);

/// The central directory that starts at `offset`, and the records that end the archive.
[[nodiscard]] std::string directory_bytes(const std::vector<Entry>& entries, std::int64_t offset);

}  // namespace nxa::zip
