#pragma once

#include <cstdint>

namespace nxa {

/// For `a` of at least 0 and `b` of at least 1.
[[nodiscard]] constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

}  // namespace nxa
