// What an expression's values mean and how they were stored, and the rules by which operations
// pass that on.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "nxa/variable.hpp"

namespace nxa::ops {

/// The stored numbers that decoded values come from.
struct Packed {
  std::shared_ptr<const Packing> packing;
  Expr numbers;  ///< Has no notes.
};

struct Meaning {
  std::string name;
  std::shared_ptr<const Attributes> attributes;  ///< Null for none.
  Encoding encoding;
  std::string_view format;       ///< That of the encoding; "" if it was asked for.
  Dims encoded_shape;            ///< The one that the encoding's chunks are for.
  std::optional<Packed> packed;  ///< While the values are only moved.
};

/// Null for a constant, or an array from memory.
using MeaningPtr = std::shared_ptr<const Meaning>;

[[nodiscard]] const MeaningPtr& meaning_of(const Expr& expr);

/// `expr`, after `change` to its meaning.
[[nodiscard]] Expr with_meaning(const Expr& expr, const std::function<void(Meaning&)>& change);

/// What an operation does to values, from the least to the most.
enum class Effect {
  reorders,    ///< All are still there.
  selects,     ///< Each is one of the old ones.
  casts,       ///< Or its nearest in another dtype.
  represents,  ///< They are the same quantity: rounded, chosen among others, or averaged.
  adds,        ///< They are sums or differences of the operands' values.
  transforms,  ///< Anything else.
};

/// For an operation that only reorders or selects, and does so to any array by `move`.
[[nodiscard]] MeaningPtr moved_meaning(const Expr& operand, Effect effect,
                                       const std::function<Expr(const Expr&)>& move);

/// That of the first operand that is neither a constant nor a condition, as far as it stays true.
[[nodiscard]] MeaningPtr derived_meaning(std::span<const Expr> operands, Effect effect);

/// For an operation that puts the operands' elements together, as `join` does any arrays'.
[[nodiscard]] MeaningPtr joined_meaning(std::span<const Expr> operands,
                                        const std::function<Expr(const std::vector<Expr>&)>& join);

[[nodiscard]] bool same_packing(const Packing& a, const Packing& b);

}  // namespace nxa::ops
