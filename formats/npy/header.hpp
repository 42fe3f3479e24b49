// What stands before an npy array's data. These errors do not name the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/npy/descr.hpp"

namespace nxa::npy {

inline constexpr std::string_view magic = "\x93NUMPY";

/// The bytes that hold the magic, the version and the length, in any version.
inline constexpr std::int64_t prefix_bytes = 12;

inline constexpr std::int64_t max_header_bytes = 1 << 20;

struct Header {
  Record record;
  Dims shape;
  bool fortran_order = false;
  std::int64_t data_bytes = 0;  ///< 0 if the record is pickled.
};

/// The length of the header that starts with `prefix`, from the magic up to the data.
[[nodiscard]] std::int64_t header_bytes(std::string_view prefix);

/// Parses that many `bytes`. `void_dtype` is as for parse_descr().
[[nodiscard]] Header parse_header(std::string_view bytes, std::optional<Dtype> void_dtype);

/// The header of a C-order array, byte for byte as NumPy spells it.
[[nodiscard]] std::string make_header(std::string_view descr, const Dims& shape, bool is_bit);

}  // namespace nxa::npy
