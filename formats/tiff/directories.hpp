// Writing the directories, which follow the pixels, and the header, which points to them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "formats/tiff/page.hpp"

namespace nxa::tiff {

/// The pixels start here, which leaves room for the header of BigTIFF.
inline constexpr std::int64_t header_bytes = 16;

/// A field to be written.
struct Entry {
  Tag tag{};
  Type type{};
  std::string bytes;  ///< Little-endian.
};

[[nodiscard]] Entry text_entry(Tag tag, std::string text);

/// The type is uint16, uint32, fraction or float64, and holds the values.
[[nodiscard]] Entry numbers_entry(Tag tag, Type type, const std::vector<double>& values);

/// Completes a file whose pixels end at `end`, as BigTIFF if it must. `pieces` are those of all its
/// `pages`, each of which gets the `shared` entries.
void write_directories(const File& file, std::int64_t end, std::int64_t pages, const Form& form,
                       std::span<const Piece> pieces, const Entry& description,
                       std::vector<Entry> shared);

}  // namespace nxa::tiff
