#include "ops/promote.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "array/dtype.hpp"
#include "kernels/reduce.hpp"
#include "ops/state.hpp"

namespace nxa::ops {
namespace {

/// NumPy's dtypes, each before all those that can hold it.
constexpr std::array ladder{Dtype::boolean,   Dtype::int8,      Dtype::uint8,   Dtype::int16,
                            Dtype::uint16,    Dtype::int32,     Dtype::uint32,  Dtype::int64,
                            Dtype::uint64,    Dtype::float16,   Dtype::float32, Dtype::float64,
                            Dtype::complex64, Dtype::complex128};

/// NumPy's "safe" casts, by which float64 holds every integer.
bool holds(Dtype wide, Dtype narrow) {
  if (wide == narrow || narrow == Dtype::boolean) return true;
  if (kind_of(wide) < kind_of(narrow)) return false;
  const int wide_bits = bits_of(part_of(wide));
  const int narrow_bits = bits_of(part_of(narrow));
  if (kind_of(narrow) != Kind::integer) return wide_bits >= narrow_bits;
  if (kind_of(wide) != Kind::integer) return wide_bits > narrow_bits || wide_bits == 64;
  return wide_bits > narrow_bits && (is_signed(wide) || !is_signed(narrow));
}

Dtype stand_in(Dtype dtype) { return dtype == Dtype::float16 ? dtype : compute_dtype(dtype); }

}  // namespace

bool is_storage_float(Dtype dtype) {
  return kind_of(dtype) == Kind::floating && bits_of(dtype) < 16;
}

Dtype default_dtype(Kind kind) {
  constexpr std::array dtypes{Dtype::boolean, Dtype::int64, Dtype::float64, Dtype::complex128};
  return dtypes[static_cast<int>(kind)];
}

Dtype promote(Dtype a, Dtype b) {
  if (a == b) return a;
  return *std::ranges::find_if(
      ladder, [&](Dtype dtype) { return holds(dtype, stand_in(a)) && holds(dtype, stand_in(b)); });
}

Dtype promote(std::vector<Dtype> dtypes) {
  // From the highest kind down, so that int8 and uint8 do not widen each other past a float16.
  std::ranges::sort(dtypes, std::greater(), [](Dtype dtype) { return kind_of(dtype); });
  Dtype common = dtypes.front();
  for (const Dtype dtype : dtypes) common = promote(common, dtype);
  return common;
}

Dtype common_dtype(std::span<const Expr> operands) {
  std::vector<Dtype> dtypes;
  Kind weak_kind = Kind::boolean;
  for (const Expr& operand : operands) {
    if (literal_of(operand) != nullptr) {
      weak_kind = std::max(weak_kind, kind_of(operand.dtype()));
    } else {
      dtypes.push_back(is_storage_float(operand.dtype()) ? Dtype::float32 : operand.dtype());
    }
  }
  if (dtypes.empty()) return default_dtype(weak_kind);

  const Dtype common = promote(std::move(dtypes));
  if (weak_kind <= kind_of(common)) return common;
  if (kind_of(common) == Kind::floating) return promote(common, Dtype::complex64);
  return default_dtype(weak_kind);
}

Dtype assembly_dtype(std::span<const Expr> operands) {
  const auto is_array = [](const Expr& operand) { return literal_of(operand) == nullptr; };
  const auto first = std::ranges::find_if(operands, is_array);
  const auto agrees = [&](const Expr& operand) {
    return is_array(operand)
               ? operand.dtype() == first->dtype()
               : operand.size() == 0 || kind_of(operand.dtype()) <= kind_of(first->dtype());
  };
  const bool keeps = first != operands.end() && std::ranges::all_of(operands, agrees);
  return keeps ? first->dtype() : common_dtype(operands);
}

Dtype compute_dtype(Dtype dtype) {
  if (kind_of(dtype) == Kind::floating && bits_of(dtype) < 32) return Dtype::float32;
  if (dtype == Dtype::int4) return Dtype::int8;
  if (dtype == Dtype::uint4) return Dtype::uint8;
  return dtype == Dtype::bit ? Dtype::boolean : dtype;
}

Dtype ordered_dtype(Dtype dtype) {
  if (bits_of(dtype) >= 32) return dtype;
  return kind_of(dtype) == Kind::floating ? Dtype::float32 : Dtype::int32;
}

Dtype mean_dtype(Dtype dtype) { return reduce_result_dtype(ReduceOp::mean, dtype); }

}  // namespace nxa::ops
