#include "formats/elements/numpy_type.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "array/dtype.hpp"
#include "base/fail.hpp"

namespace nxa {
namespace {

/// Far enough from the type's own limit that sizes can be added up.
constexpr std::int64_t max_bytes = std::int64_t{1} << 60;

struct Code {
  Dtype dtype;
  std::string_view sized;
  std::string_view letter;
};

constexpr Code codes[] = {
    {Dtype::boolean, "b1", "?"},   {Dtype::int8, "i1", "b"},        {Dtype::uint8, "u1", "B"},
    {Dtype::int16, "i2", "h"},     {Dtype::uint16, "u2", "H"},      {Dtype::int32, "i4", "i"},
    {Dtype::uint32, "u4", "I"},    {Dtype::int64, "i8", "q"},       {Dtype::uint64, "u8", "Q"},
    {Dtype::float16, "f2", "e"},   {Dtype::float32, "f4", "f"},     {Dtype::float64, "f8", "d"},
    {Dtype::complex64, "c8", "F"}, {Dtype::complex128, "c16", "D"},
};

std::optional<Dtype> dtype_of(std::string_view code) {
  for (const Code& row : codes) {
    if (code == row.sized || code == row.letter) return row.dtype;
  }
  if (code == "f1") return Dtype::float8_e5m2;  // As ml_dtypes saves it.
  for (const Dtype dtype : all_dtypes) {
    if (code == name_of(dtype)) return dtype;
  }
  return std::nullopt;
}

NumpyType unread(Message reason, bool numeric, std::int64_t bytes) {
  return {.bytes = bytes, .reason = std::move(reason), .numeric = numeric};
}

NumpyType plain_bytes(std::int64_t bytes, bool big_endian, std::optional<Dtype> dtype) {
  if (dtype && width_of(*dtype) == bytes) return {dtype, big_endian, bytes};
  // ml_dtypes, JAX and MLX save bfloat16 so.
  if (bytes == 2) return {Dtype::bfloat16, big_endian, bytes};
  const std::string what = fmt::format("{}-byte elements of unknown type (V{})", bytes, bytes);
  const auto fits = [&](Dtype known) { return width_of(known) == bytes; };
  if (std::ranges::none_of(all_dtypes, fits)) return unread(what, false, bytes);
  return unread(compose("{}; name a type of that size with {}", what, Setting::dtype), true, bytes);
}

}  // namespace

NumpyType parse_numpy_type(std::string_view descr, std::optional<Dtype> void_dtype) {
  const bool big_endian = descr.starts_with('>');
  const std::string_view code = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
  if (const std::optional<Dtype> dtype = dtype_of(code)) {
    return {dtype, big_endian, width_of(*dtype)};
  }
  if (code.starts_with('O')) {
    return {.reason = "strings or other Python objects", .numeric = false, .pickled = true};
  }
  if (code.starts_with("M8")) return unread("dates and times (datetime64)", false, 8);
  if (code.starts_with("m8")) return unread("durations (timedelta64)", false, 8);

  std::int64_t size = -1;
  if (code.size() > 1 && std::from_chars(code.begin() + 1, code.end(), size).ptr == code.end() &&
      size >= 0) {
    if (code[0] == 'V') return plain_bytes(total_bytes(size, 1), big_endian, void_dtype);
    if (code[0] == 'U' || code[0] == 'S' || code[0] == 'a') {
      const Text text{.is_bytes = code[0] != 'U', .width = size};
      return {.dtype = Dtype::int64,
              .big_endian = big_endian && !text.is_bytes,
              .bytes = total_bytes(size, text.is_bytes ? 1 : 4),
              .numeric = false,
              .text = text};
    }
    if (code == "f12" || code == "f16" || code == "c24" || code == "c32") {
      return unread(fmt::format("long doubles ({}), whose bits differ between machines", code),
                    true, size);
    }
  }
  fail("the dtype '{}' is unknown", descr.substr(0, 64));
}

std::int64_t total_bytes(std::int64_t count, std::int64_t bytes) {
  if (bytes != 0 && count > max_bytes / bytes) {
    fail("the header claims more than the limit of 2^60 bytes");
  }
  return count * bytes;
}

std::string descr_of(Dtype dtype) {
  if (dtype == Dtype::bit) dtype = Dtype::boolean;
  if (dtype == Dtype::bfloat16) return "<V2";
  const Code* row = std::ranges::find(codes, dtype, &Code::dtype);
  if (row == std::end(codes)) return std::string(name_of(dtype));
  return fmt::format("{}{}", width_of(dtype) == 1 ? '|' : '<', row->sized);
}

}  // namespace nxa
