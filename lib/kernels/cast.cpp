#include "kernels/cast.hpp"

#include <algorithm>
#include <cstring>

#include "array/dtype.hpp"
#include "base/fail.hpp"

namespace nxa {
namespace {

bool is_small_float(Dtype dtype) {
  return kind_of(dtype) == Kind::floating && bits_of(dtype) <= 16;
}

bool is_integer(Dtype dtype) { return kind_of(dtype) == Kind::integer; }

/// The dtype that the loops compute with in place of `dtype`; it holds each value exactly.
Dtype carrier_of(Dtype dtype) {
  if (is_small_float(dtype)) return Dtype::float32;
  if (dtype == Dtype::bit) return Dtype::boolean;
  return is_sub_byte(dtype) ? Dtype::int8 : dtype;
}

/// The native integer dtype as wide as `dtype`, with the sign of `like`.
Dtype with_sign_of(Dtype like, Dtype dtype) {
  return *std::ranges::find_if(all_dtypes, [&](Dtype other) {
    return is_integer(other) && bits_of(other) == bits_of(dtype) &&
           is_signed(other) == is_signed(like);
  });
}

}  // namespace

CastKernel::CastKernel(Dtype from, Dtype to, Overflow overflow)
    : from_width_(width_of(from)),
      to_width_(width_of(to)),
      reports_loss_(overflow == Overflow::warn || overflow == Overflow::error) {
  if (overflow == Overflow::wrap && !(is_integer(from) && is_integer(to))) {
    fail("overflow=wrap needs two integer dtypes, not {} and {}", from, to);
  }
  if (from == to) return;
  if (kind_of(to) == Kind::boolean) {
    add(cast_loop(CastStep::nonzero, from, to));
    return;
  }
  const bool from_complex = kind_of(from) == Kind::complex;
  const bool to_complex = kind_of(to) == Kind::complex;
  if (from_complex && to_complex) parts_ = 2;
  if (from_complex && !to_complex) add(cast_loop(CastStep::real_part, from, part_of(from)));
  add_real(part_of(from), part_of(to), overflow);
  if (to_complex && !from_complex) add(cast_loop(CastStep::to_complex, part_of(to), to));
}

void CastKernel::add_real(Dtype from, Dtype to, Overflow overflow) {
  const Dtype carrier = carrier_of(from);
  if (is_small_float(from) || from == Dtype::int4) add(cast_loop(CastStep::decode, from, carrier));
  if (is_integer(to)) {
    add_to_integer(carrier, to, overflow);
  } else {
    add_to_float(carrier, to, overflow);
  }
}

void CastKernel::add_to_integer(Dtype from, Dtype to, Overflow overflow) {
  if (overflow != Overflow::wrap) {
    const Dtype carrier = carrier_of(to);
    if (from != carrier) add(cast_loop(CastStep::convert, from, carrier));
    if (carrier != to) add(cast_loop(CastStep::encode, carrier, to));
  } else if (bits_of(to) < bits_of(from)) {
    add(cast_loop(CastStep::wrap, from, to));
  } else if (bits_of(to) > bits_of(from)) {
    add(cast_loop(CastStep::convert, from, with_sign_of(from, to)));
  }
}

// Rounding to nearest twice can miss the nearest value, so all but the last rounding are to odd.
void CastKernel::add_to_float(Dtype from, Dtype to, Overflow overflow) {
  const bool saturate = overflow == Overflow::saturate;
  const Dtype carrier = carrier_of(to);
  const auto step = [&](CastStep kind, Dtype next) {
    add(cast_loop(kind, from, next, saturate));
    from = next;
  };
  if (is_integer(from) && bits_of(from) == 64 && to != Dtype::float64) {
    step(CastStep::round_odd, Dtype::float64);
  }
  // A 32-bit integer that float32 would round overflows every small float but bfloat16.
  if (is_integer(from) && bits_of(from) == 32 && to == Dtype::bfloat16) {
    step(CastStep::convert, Dtype::float64);
  }
  if (from == Dtype::float64 && carrier != to) step(CastStep::round_odd, carrier);
  if (from != carrier) step(CastStep::convert, carrier);
  if (from != to) step(CastStep::encode, to);
}

bool CastKernel::operator()(const std::byte* from, std::byte* to, std::int64_t count) const {
  if (step_count_ == 0) {
    if (count > 0) std::memcpy(to, from, count * from_width_);
    return false;
  }
  const bool lost =
      step_count_ == 1 ? steps_[0](from, to, count * parts_) : run_in_strips(from, to, count);
  return lost && reports_loss_;
}

bool CastKernel::run_in_strips(const std::byte* from, std::byte* to, std::int64_t count) const {
  constexpr std::int64_t strip = 512;
  alignas(64) std::array<std::array<std::byte, strip * sizeof(double)>, 2> scratch;
  bool lost = false;
  for (std::int64_t start = 0; start < count; start += strip) {
    const std::byte* input = from + start * from_width_;
    for (int i = 0; i < step_count_; ++i) {
      std::byte* output = i + 1 < step_count_ ? scratch[i].data() : to + start * to_width_;
      lost |= steps_[i](input, output, std::min(strip, count - start));
      input = output;
    }
  }
  return lost;
}

}  // namespace nxa
