// Finding the places of labels along one axis.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "attributes/time_units.hpp"
#include "nxa/ops.hpp"

namespace nxa::ops {

struct Hit {
  std::int64_t index = 0;
  double shift = 0;  ///< What a longitude's label there lacks to be the one that was asked for.
};

/// Reads the labels once. Every member throws Error for what is absent, and shows what is near.
class LabelIndex {
 public:
  LabelIndex(std::string axis, Expr coordinate, Matching matching);

  /// Whether it is a partial date that stands for a period.
  [[nodiscard]] bool is_period(const Label& label) const;

  /// For a period, all that it holds.
  [[nodiscard]] std::vector<Hit> find(const Label& label) const;
  [[nodiscard]] std::vector<Hit> find(const LabelRange& range) const;

  /// One for each element, in C order.
  [[nodiscard]] std::vector<Hit> find(const Expr& labels) const;

 private:
  using Number = long double;  // Holds every int64.

  struct Ends {
    Number first = 0;
    Number last = 0;
    bool holds_last = true;
  };

  [[nodiscard]] static std::vector<Number> read(const Expr& values);
  [[nodiscard]] Number rounded(Number number) const;
  [[nodiscard]] Number slack(Number number) const;
  [[nodiscard]] Ends ends_of(const Label& label) const;
  [[nodiscard]] std::optional<std::int64_t> nearest_to(Number number) const;
  [[nodiscard]] Hit find_one(Number number, const std::string& text) const;
  [[nodiscard]] std::vector<Hit> between(Ends ends) const;
  [[nodiscard]] std::vector<Hit> around(Number low, Number high) const;
  [[nodiscard]] std::string text_at(std::int64_t index) const;
  [[nodiscard]] std::string what_is_near(Number number) const;
  void require_monotonic() const;

  std::string axis_;
  Expr coordinate_;
  Matching matching_;
  std::optional<TimeUnits> time_;
  bool wraps_;
  std::vector<Number> labels_;
  std::vector<std::int64_t> order_;  // Of those that are not NaN, from the least.
};

}  // namespace nxa::ops
