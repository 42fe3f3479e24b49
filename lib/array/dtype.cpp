#include "array/dtype.hpp"

#include <string>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {
namespace {

struct DtypeRow {
  std::string_view name;
  std::string_view aliases;
  int bits;
  Kind kind;
  bool is_signed;
};

constexpr std::array<DtypeRow, all_dtypes.size()> rows{{
    {"float64", "f64", 64, Kind::floating, true},
    {"float32", "f32", 32, Kind::floating, true},
    {"float16", "f16", 16, Kind::floating, true},
    {"bfloat16", "bf16", 16, Kind::floating, true},
    {"float8_e4m3fn", "e4m3 fp8", 8, Kind::floating, true},
    {"float8_e5m2", "e5m2", 8, Kind::floating, true},
    {"float4_e2m1fn", "e2m1 fp4", 4, Kind::floating, true},
    {"int64", "i64", 64, Kind::integer, true},
    {"uint64", "u64", 64, Kind::integer, false},
    {"int32", "i32", 32, Kind::integer, true},
    {"uint32", "u32", 32, Kind::integer, false},
    {"int16", "i16", 16, Kind::integer, true},
    {"uint16", "u16", 16, Kind::integer, false},
    {"int8", "i8", 8, Kind::integer, true},
    {"uint8", "u8", 8, Kind::integer, false},
    {"int4", "", 4, Kind::integer, true},
    {"uint4", "", 4, Kind::integer, false},
    {"complex128", "c128", 128, Kind::complex, true},
    {"complex64", "c64", 64, Kind::complex, true},
    {"bool", "", 8, Kind::boolean, false},
    {"bit", "", 1, Kind::boolean, false},
}};

/// NumPy's names, whose nearest spelling here is another dtype: its f8 is no 8-bit float.
constexpr std::array<std::pair<std::string_view, Dtype>, 15> numpy_names{{
    {"f2", Dtype::float16},
    {"f4", Dtype::float32},
    {"f8", Dtype::float64},
    {"i1", Dtype::int8},
    {"i2", Dtype::int16},
    {"u1", Dtype::uint8},
    {"u2", Dtype::uint16},
    {"c8", Dtype::complex64},
    {"c16", Dtype::complex128},
    {"half", Dtype::float16},
    {"single", Dtype::float32},
    {"double", Dtype::float64},
    {"float", Dtype::float64},
    {"int", Dtype::int64},
    {"complex", Dtype::complex128},
}};

const DtypeRow& row_of(Dtype dtype) { return rows[static_cast<int>(dtype)]; }

}  // namespace

std::string_view name_of(Dtype dtype) { return row_of(dtype).name; }
std::string_view aliases_of(Dtype dtype) { return row_of(dtype).aliases; }
Kind kind_of(Dtype dtype) { return row_of(dtype).kind; }
int bits_of(Dtype dtype) { return row_of(dtype).bits; }
int width_of(Dtype dtype) { return (row_of(dtype).bits + 7) / 8; }
bool is_signed(Dtype dtype) { return row_of(dtype).is_signed; }

Dtype part_of(Dtype dtype) {
  if (dtype == Dtype::complex128) return Dtype::float64;
  return dtype == Dtype::complex64 ? Dtype::float32 : dtype;
}

Dtype parse_dtype(std::string_view name) {
  const std::string lower = lower_case(name);
  std::vector<std::string_view> known;
  for (const Dtype dtype : all_dtypes) {
    const std::string_view aliases = aliases_of(dtype);
    for (const std::string_view spelling : {name_of(dtype), aliases.substr(0, aliases.find(' ')),
                                            aliases.substr(aliases.find(' ') + 1)}) {
      if (spelling.empty()) continue;
      if (spelling == lower) return dtype;
      known.push_back(spelling);
    }
  }
  if (lower == "i4" || lower == "u4") {
    const std::string_view sign = lower == "u4" ? "u" : "";
    fail("dtype '{0}' is ambiguous, as NumPy counts bytes; write {1}int4 or {1}int32", name, sign);
  }
  for (const auto& [theirs, dtype] : numpy_names) {
    if (lower == theirs) fail("unknown dtype '{}'; for what NumPy calls so, write {}", name, dtype);
  }
  const std::string hint = suggestion(name, known);
  fail("unknown dtype '{}'{}", name, hint.empty() ? "; 'nxa help dtypes' lists them" : hint);
}

}  // namespace nxa
