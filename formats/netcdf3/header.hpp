// The header of a classic NetCDF file, which describes all that it holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "attributes/attributes.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa::netcdf3 {

inline constexpr std::int64_t max_header_bytes = 256 << 20;
inline constexpr std::int64_t max_name_bytes = 1024;

/// Dimensions, variables and attributes together.
inline constexpr std::int64_t max_header_items = 2'000'000;

struct Dimension {
  std::string name;
  std::int64_t length = 0;  ///< 0 for the unlimited one, whose indices are the records.
};

struct VariableEntry {
  std::string name;
  std::vector<std::size_t> dimensions;  ///< Their numbers. Only the first may be unlimited.
  Attributes attributes;
  Dtype dtype{};  ///< uint8 for characters.
  bool is_characters = false;
  bool has_records = false;
  std::int64_t begin = 0;
  std::int64_t slab_bytes = 0;  ///< Of one record, or else of all elements; without padding.
};

struct Header {
  std::optional<std::int64_t> records;  ///< Nothing if the file's size is to tell.
  std::vector<Dimension> dimensions;
  Attributes attributes;
  std::vector<VariableEntry> variables;
  std::int64_t bytes = 0;
};

[[nodiscard]] bool has_magic(InputFile& file);

/// Consumes nothing. Throws Damage, or Error past the limits above.
[[nodiscard]] Header read_header(InputFile& file);

/// All that the format stores starts at a multiple of four bytes.
[[nodiscard]] constexpr std::int64_t padded(std::int64_t bytes) { return (bytes + 3) / 4 * 4; }

}  // namespace nxa::netcdf3
