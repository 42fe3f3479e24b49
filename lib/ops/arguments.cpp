#include "ops/arguments.hpp"

#include <algorithm>

namespace nxa::ops {

Dims checked_axes(std::string_view operation, const Dims& axes, const Dims& shape,
                  std::string_view param, int added) {
  const int rank = shape.size() + added;
  Dims checked;
  for (const std::int64_t axis : axes) {
    if (axis < -rank || axis >= rank) {
      const std::string whose =
          added == 0 ? fmt::format("shape {}", shape) : fmt::format("a result of rank {}", rank);
      const std::string advice = rank == 0 ? "" : fmt::format("; use {} to {}", -rank, rank - 1);
      fail_in(param, "{}: {} has no axis {}{}", operation, whose, axis, advice);
    }
    const std::int64_t counted = axis < 0 ? axis + rank : axis;
    if (std::ranges::find(checked, counted) != checked.end()) {
      fail_in(param, "{}: axis {} is repeated in {}", operation, counted, axes);
    }
    checked.push_back(counted);
  }
  return checked;
}

void require_order(std::string_view operation, Dtype dtype) {
  if (kind_of(dtype) != Kind::complex) return;
  fail("{}: {} has no order; use real, imag or abs first", operation, dtype);
}

Dims one_per_axis(std::string_view operation, std::string_view param, const Dims& values,
                  int count) {
  if (values.size() == 1) return Dims::filled(count, values[0]);
  if (values.size() != count) {
    fail_in(param, "{}: got {} values for {}, but {} for size; give as many, or one for all",
            operation, values.size(), param, count);
  }
  return values;
}

}  // namespace nxa::ops
