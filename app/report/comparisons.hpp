// What `nxa diff` prints.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "group/pairing.hpp"
#include "measure/difference.hpp"
#include "nxa/group.hpp"

namespace nxa::app {

inline constexpr std::string_view values_differ = "the values differ";

struct Comparison : Match {
  Dtype a_dtype{};  ///< From here on, after -e.
  Dtype b_dtype{};
  Dims shape;
  std::optional<Difference> values;  ///< Nothing unless the shapes are the same.
  std::string reason;                ///< Empty if they are equal.

  [[nodiscard]] bool has_both() const { return a != nullptr && b != nullptr; }
  [[nodiscard]] bool is_equal() const { return has_both() && reason.empty(); }
};

void print_comparisons(const std::vector<Comparison>& pairs, const Group& a, const Group& b);
void print_comparisons_as_json(const std::vector<Comparison>& pairs);

}  // namespace nxa::app
