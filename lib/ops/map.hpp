// Lowering an elementwise operation to casts, broadcasts and kernels.
#pragma once

#include <string_view>
#include <vector>

#include "ops/state.hpp"

namespace nxa::ops {

/// The operands of one elementwise operation, and the dtype in which they meet.
class Map {
 public:
  /// Aligns them, and starts with their common dtype. Throws Error if they do not broadcast.
  Map(std::string_view operation, std::vector<Expr> operands);

  [[nodiscard]] const Expr& operand(int i) const { return operands_[i]; }
  [[nodiscard]] Dtype dtype() const { return dtype_; }
  [[nodiscard]] Kind kind() const { return kind_of(dtype_); }

  Map& in(Dtype dtype);

  /// Booleans count as int64.
  Map& arithmetic();

  /// Integers and booleans count as float64.
  Map& floating();

  /// Throws Error if the dtype is of a higher kind than `highest`.
  Map& up_to(Kind highest);

  /// By default it transforms the values.
  Map& with(Effect effect);

  /// Those of a result of this dtype.
  [[nodiscard]] Notes notes(Dtype result) const;

  /// `value` in the compute dtype and the common shape. Throws Error if it is a weak integer that
  /// the dtype cannot hold.
  [[nodiscard]] NodePtr input(const Expr& value) const;

  /// As input, in the dtype itself, and to a shape that may be larger.
  [[nodiscard]] NodePtr stored(const Expr& value, const Dims& shape) const;

  /// What kernels have computed, rounded to the dtype unless they gave another than they took.
  [[nodiscard]] NodePtr rounded(NodePtr node) const;

  /// The same with its notes, if it has the common shape.
  [[nodiscard]] Expr result(NodePtr node) const;

  /// The result of one kernel on all the operands.
  [[nodiscard]] Expr apply(MapOp op) const;

  /// The first operand's values in the dtype.
  [[nodiscard]] Expr unchanged() const;

 private:
  [[nodiscard]] NodePtr converted(const Expr& value, Dtype held_as, const Dims& shape) const;

  std::string_view operation_;
  std::vector<Expr> operands_;
  Dims shape_;
  Dtype dtype_;
  Effect effect_ = Effect::transforms;
};

/// A cast that never warns: it widens, rounds as float arithmetic does, or wraps as integers do.
[[nodiscard]] NodePtr quietly_cast(NodePtr node, Dtype dtype);

/// `value` cast and broadcast, as an assignment stores it. Throws Error if it does not broadcast,
/// or is a weak integer that the dtype cannot hold.
[[nodiscard]] NodePtr stored_as(std::string_view operation, const Expr& value, Dtype dtype,
                                const Dims& shape);

/// The shape that both broadcast to. Throws Error if there is none.
[[nodiscard]] Dims common_shape(std::string_view operation, const Dims& a, const Dims& b);

}  // namespace nxa::ops
