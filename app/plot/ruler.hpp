// What a plot says along an axis.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nxa/expr.hpp"

namespace nxa::app {

class Ruler {
 public:
  Ruler(const Expr& array, int axis);

  /// "lat (degrees_north)"; "" if the axis has no name.
  [[nodiscard]] const std::string& title() const { return title_; }

  /// The indices `first`, `first + step` and so on.
  struct Marks {
    std::int64_t first = 0;
    std::int64_t step = 1;
  };

  /// At least `least` elements apart, and with round labels if those are evenly spaced.
  [[nodiscard]] Marks round_marks(double least) const;

  /// For each its coordinate, as a date if it is a time, or else its index.
  [[nodiscard]] std::vector<std::string> labels(Marks marks) const;

  /// Those of the first and the last element, which may be one.
  [[nodiscard]] std::vector<std::string> end_labels() const;

 private:
  std::int64_t extent_;
  std::optional<Expr> coordinate_;
  std::string title_;
};

/// The least of 1, 2 and 5 times a power of 10 that is at least `least`.
[[nodiscard]] double round_step(double least);

/// "tas (K)"; "" if the values have no units.
[[nodiscard]] std::string title_of_values(const Expr& array);

/// A map, turned so that north is up. Any other array stays as it is.
[[nodiscard]] Expr with_north_up(const Expr& array);

}  // namespace nxa::app
