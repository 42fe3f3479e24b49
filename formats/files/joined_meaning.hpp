#pragma once

#include <functional>
#include <vector>

#include "nxa/io.hpp"
#include "ops/state.hpp"

namespace nxa {

/// What the inputs of a join mean together. It sees one at a time, and keeps only the first open.
class JoinedMeaning {
 public:
  /// Gives the same elements, apart from their file.
  using Keep = std::function<Expr(const Expr&)>;

  /// From an input's stored numbers to its part of the result.
  using Decode = std::function<Expr(const Expr&)>;

  /// `axis` is not negative.
  JoinedMeaning(bool stack, int axis, Keep keep)
      : stack_(stack), axis_(axis), keep_(std::move(keep)) {}

  /// Its shape fits. Throws Error if its units or its grid do not. Returns nothing if its stored
  /// numbers are its values.
  [[nodiscard]] Decode add(const Variable& input);

  /// Whether all are packed alike, or none is, so that their stored numbers can be joined.
  [[nodiscard]] bool are_alike() const { return are_alike_; }

  /// `joined` is of their stored numbers if they are alike, and else of their values.
  [[nodiscard]] Variable result(const Expr& joined, Encoding encoding) const;

 private:
  void add_labels(const Expr& input);
  void keep_what_is_shared(const Variable& input);

  bool stack_;
  int axis_;
  Keep keep_;
  ops::Meaning meaning_;          // Has no packing.
  std::optional<Expr> measured_;  // Has the meaning of the first input that has units.
  std::shared_ptr<const Packing> packing_;
  bool has_nat_ = false;
  bool are_alike_ = true;
  std::vector<Expr> labelled_;  // For each input, zeros of its shape, with the labels that count.
};

}  // namespace nxa
