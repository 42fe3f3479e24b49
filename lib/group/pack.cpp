// Choosing a scale and an offset with which integers span an array's values.
#include <algorithm>
#include <cmath>
#include <limits>

#include "attributes/conventions.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "group/packing.hpp"
#include "nxa/ops.hpp"
#include "nxa/variable.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

struct Extremes {
  double low = 0;
  double high = 0;
};

Array number_as(double value, Dtype dtype) {
  return cast_noting_range(array_of(Dtype::float64, {}, std::vector{value}), dtype).numbers;
}

Extremes span_of_values(const Expr& values, const Options& options) {
  if (values.size() == 0) return {};
  const Expr both = stack({min(values, {.skipna = true}), max(values, {.skipna = true})});
  const std::vector<double> ends = as_doubles(evaluate(both, options));
  if (std::isnan(ends[0])) return {};
  if (std::isinf(ends[0]) || std::isinf(ends[1]))
    fail("it holds an infinity, which {} cannot store", Setting::pack);
  return {ends[0], ends[1]};
}

/// Of 64-bit integers, only those that float64 holds.
Extremes codes_of(Dtype dtype) {
  const double count = std::ldexp(1, std::min(bits_of(dtype), 52));
  return is_signed(dtype) ? Extremes{-count / 2, count / 2 - 1} : Extremes{0, count - 1};
}

/// The longer run of codes on either side of `fill`.
Extremes beside(Extremes codes, double fill) {
  if (fill - codes.low > codes.high - fill) return {codes.low, std::min(codes.high, fill - 1)};
  return {std::max(codes.low, fill + 1), codes.high};
}

Attribute fill_for(const Variable& variable, Dtype dtype) {
  const Attribute* own = find_attribute(variable.attributes(), "_FillValue");
  const Extremes codes = codes_of(dtype);
  if (own == nullptr)
    return {"_FillValue", number_as(is_signed(dtype) ? codes.low : codes.high, dtype)};
  Attribute fill = *own;
  if (!match_dtype(fill, dtype, {}) || std::get<Array>(fill.value).size() != 1) {
    fail("{} cannot hold its _FillValue of {}", dtype, to_json(own->value));
  }
  return fill;
}

/// Values that were float32 decode to that again, if it is fine enough for the codes.
Dtype scale_dtype(Dtype values, Dtype codes, Extremes span, double step) {
  using Narrow = std::numeric_limits<float>;
  const double magnitude = std::max(std::abs(span.low), std::abs(span.high));
  const bool suffices =
      step >= Narrow::min() && magnitude < Narrow::max() / 4 && step >= magnitude * 0x1p-22;
  return bits_of(values) <= 32 && bits_of(codes) <= 16 && suffices ? Dtype::float32
                                                                   : Dtype::float64;
}

}  // namespace

Variable packed(const Variable& variable, Dtype dtype, const Options& options) {
  const Expr values = bare(variable);
  if (kind_of(dtype) != Kind::integer)
    fail("{} takes an integer dtype, not {}", Setting::pack, dtype);
  if (kind_of(values.dtype()) != Kind::floating)
    fail("it is {}, and only floats are packed", values.dtype());
  if (std::ranges::any_of(variable.attributes(), scales_values)) {
    fail("it has been given a scale or an offset, which {} chooses itself", Setting::pack);
  }

  const Attribute fill = fill_for(variable, dtype);
  const Extremes codes = beside(codes_of(dtype), as_doubles(std::get<Array>(fill.value))[0]);
  const Extremes span = span_of_values(values, options);
  const double steps = codes.high - codes.low;
  const double exact_step = span.high / steps - span.low / steps;
  const double step = exact_step > 0 ? exact_step : 1;
  const Dtype floats = scale_dtype(values.dtype(), dtype, span, step);
  const Array scale = number_as(step, floats);
  // A constant array is stored as a code near 0, so that it decodes exactly.
  const double first_code = exact_step > 0 ? codes.low : std::clamp(0.0, codes.low, codes.high);
  const Array offset = number_as(span.low - first_code * as_doubles(scale)[0], floats);

  const Expr exact = (cast(values, Dtype::float64) - as_doubles(offset)[0]) / as_doubles(scale)[0];
  const Expr nearest = cast(clip(round(exact), codes.low, codes.high), dtype, Overflow::saturate);
  const Expr mark =
      ops::computed("pack", graph::constant(*std::get<Array>(fill.value).view(Reshape{})));

  Attributes attributes = variable.attributes();
  remove_attribute(attributes, "_FillValue");
  Variable result = ops::with_meaning(variable, [&](ops::Meaning& meaning) {
    const Attributes packing{fill, {"scale_factor", scale}, {"add_offset", offset}};
    meaning.attributes = std::make_shared<const Attributes>(std::move(attributes));
    meaning.packed = {std::make_shared<const Packing>(Packing{dtype, packing}), values};
    meaning.masked = true;
  });
  return with_numbers(result, where(isnan(values), mark, nearest));
}

}  // namespace nxa
