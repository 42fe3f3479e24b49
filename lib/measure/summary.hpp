#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "nxa/expr.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// Complex elements count by their magnitudes, and booleans as 0 and 1.
struct Summary {
  struct Finite {
    long double min = 0;  ///< Exact, for 64-bit integers too.
    long double max = 0;
    double mean = 0;
    double deviation = 0;  ///< The standard deviation, with ddof 0.

    /// Counts in up to 16 equal bins from `min` to `max`; those of integers hold equally many
    /// integers. Of over 65,536 elements, a fixed random sample of that many is counted.
    std::vector<std::int64_t> histogram;
  };

  std::int64_t count = 0;
  std::int64_t nan = 0;
  std::int64_t inf = 0;
  std::int64_t zero = 0;
  std::optional<Finite> finite;  ///< Nothing if no element is.
};

/// One pass in bounded memory, with the same result for any number of threads.
[[nodiscard]] Summary summarize(const Expr& array, const Options& options);

}  // namespace nxa
