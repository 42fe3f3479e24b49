// Finding the places of strings along one axis.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/lexicon.hpp"
#include "ops/label_index.hpp"

namespace nxa::ops {

/// As LabelIndex, for a coordinate of text.
class TextIndex {
 public:
  TextIndex(std::string axis, const Expr& coordinate, Matching matching);

  [[nodiscard]] static bool is_period(const Label& /*label*/) { return false; }

  [[nodiscard]] std::vector<Hit> find(const Label& label) const;

  /// From the place of one label to that of the other.
  [[nodiscard]] std::vector<Hit> find(const LabelRange& range) const;

  [[nodiscard]] std::vector<Hit> find(const Expr& labels) const;

 private:
  [[nodiscard]] Hit find_number(std::int64_t number) const;

  std::string axis_;
  std::shared_ptr<Lexicon> lexicon_;
  std::vector<std::int64_t> labels_;
  std::unordered_map<std::int64_t, std::int64_t> places_;  // -1 for one that comes twice.
};

}  // namespace nxa::ops
