// What an expression's values mean and how they were stored, and the rules by which operations
// pass that on.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/lexicon.hpp"
#include "nxa/variable.hpp"

namespace nxa::ops {

/// The array that a checkpoint's narrow weights are multiplied by.
struct Scale {
  Expr factors;
  std::string_view suffix;  ///< What its name adds to theirs.
  Dims block;               ///< The elements that share a factor, if their file tells.
};

/// The stored numbers that decoded values come from.
struct Packed {
  std::shared_ptr<const Packing> packing;
  Expr numbers;                        ///< Has no notes.
  std::shared_ptr<const Scale> scale;  ///< If there is one, even a move ends their packing.
};

/// What a file tells of an array, other than by its attributes.
struct Implied {
  bool netcdf = false;  ///< Whether NetCDF's default fill applies.
  Dims scale_block;     ///< As in Scale.
  std::string units;    ///< With `calendar`: those of the coordinate that it bounds.
  std::string calendar;
  /// The words of attributes such as `coordinates` that named an array when it was read.
  std::vector<std::string> references;
  std::vector<std::string> unread;  ///< What else it holds on the array, and any output will lack.
};

struct Meaning {
  std::string name;
  std::shared_ptr<const Attributes> attributes;  ///< Null for none.
  Encoding encoding;
  std::string_view format;       ///< That of the encoding; "" if it was asked for.
  Dims encoded_shape;            ///< The one that the encoding's chunks are for.
  std::optional<Packed> packed;  ///< While the values are only moved.

  /// Whether some values may be missing, which reductions then skip. In floats they are NaN.
  bool masked = false;

  /// In other dtypes: where they are missing, unless they may_hold_nat. It has the values' shape,
  /// and no notes.
  std::optional<Expr> missing;

  /// What its file implies beside its attributes; null if nothing.
  std::shared_ptr<const Implied> implied;

  std::optional<Text> text;  ///< If the values are the numbers of strings.
};

/// Null for a constant, or an array from memory.
using MeaningPtr = std::shared_ptr<const Meaning>;

[[nodiscard]] const MeaningPtr& meaning_of(const Expr& expr);

/// `expr`, after `change` to its meaning.
[[nodiscard]] Expr with_meaning(const Expr& expr, const std::function<void(Meaning&)>& change);

/// Empty if nothing is.
[[nodiscard]] const Implied& implied_of(const Expr& expr);

[[nodiscard]] Expr with_implied(const Expr& expr, Implied implied);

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
/// It is masked if any operand is. Throws Error if values of different units are added or chosen
/// among, and for text.
[[nodiscard]] MeaningPtr derived_meaning(std::span<const Expr> operands, Effect effect);

/// The same for a result of `dtype` and `shape`, each of whose elements is missing if that of any
/// operand is.
[[nodiscard]] MeaningPtr elementwise_meaning(std::span<const Expr> operands, Effect effect,
                                             Dtype dtype, const Dims& shape);

using Assemble = std::function<Expr(const std::vector<Expr>&)>;

/// For an operation that takes each element from one of the operands, as `assemble` does of any
/// arrays of their shapes.
[[nodiscard]] MeaningPtr assembled_meaning(std::span<const Expr> operands,
                                           const Assemble& assemble);

/// The same, which stays packed if all the operands are packed alike, and text if all are.
[[nodiscard]] MeaningPtr joined_meaning(std::span<const Expr> operands, const Assemble& join);

/// Whether they are times or durations in int64, whose least value xarray stores for NaT.
[[nodiscard]] bool may_hold_nat(const Expr& expr);

[[nodiscard]] bool is_masked(const Expr& expr);

/// Where its values are missing; nothing if none can be.
[[nodiscard]] std::optional<Expr> missing_of(const Expr& expr);

/// Where they are missing or NaN; likewise.
[[nodiscard]] std::optional<Expr> gaps_in(const Expr& expr);

[[nodiscard]] MeaningPtr with_missing(const MeaningPtr& meaning, std::optional<Expr> missing);

/// That of values of which none is missing.
[[nodiscard]] MeaningPtr unmasked(const MeaningPtr& meaning);

/// That of counts or indices of the operand's values. Throws Error for text.
[[nodiscard]] MeaningPtr counted_meaning(const Expr& operand);

[[nodiscard]] bool same_packing(const Packing& a, const Packing& b);

}  // namespace nxa::ops
