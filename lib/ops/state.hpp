// What an Expr is made of, for those who write operations.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "ops/expr.hpp"
#include "ops/labels.hpp"
#include "ops/literal.hpp"
#include "ops/meaning.hpp"
#include "ops/meeting.hpp"

namespace nxa {
namespace ops {

/// The array that an expression is a view of.
struct Origin {
  NodePtr node;
  Layout layout;

  /// Where it lies, unless it is computed, or a source that `node` reads in C order.
  std::variant<std::monostate, Array, OpenSource> stored;

  /// For a copy that keeps a view, as storage_of gives them; else null.
  NodePtr positions;

  /// Why it is computed: "cast converts each element".
  std::string why_fresh;
};

/// All that is known of an expression beside its elements. The engine never sees it.
struct Notes {
  LabelsPtr labels;
  MeaningPtr meaning;
};

}  // namespace ops

/// Either a literal, or a node and an origin.
struct Expr::State {
  Dtype dtype{};
  Layout layout;
  std::optional<ops::Literal> literal;
  NodePtr node;
  std::shared_ptr<const ops::Origin> origin;
  ops::Notes notes;
};

namespace ops {

[[nodiscard]] Expr weak(Literal literal);

/// The numbers of a weak expression; null for any other.
[[nodiscard]] const Literal* literal_of(const Expr& expr);

/// `expr`, no longer weak. Throws as node_of.
[[nodiscard]] Expr strong(const Expr& expr);

/// `node` as a C-contiguous array of its own.
[[nodiscard]] Expr fresh(NodePtr node, std::string why, Notes notes = {});

/// All of an origin.
[[nodiscard]] Expr whole(Origin origin, Notes notes = {});

/// As fresh, for the values that `operation` gives.
[[nodiscard]] Expr computed(std::string_view operation, NodePtr node, Notes notes = {});

/// `node` as the view of the origin of `expr`, which is not weak, under `layout`.
[[nodiscard]] Expr viewed(const Expr& expr, NodePtr node, Layout layout, Notes notes);

/// A view if strides can express the move. Throws as shape_after.
[[nodiscard]] Expr moved(const Expr& expr, const Move& move);

/// The same for a move whose `labels` the caller knows better.
[[nodiscard]] Expr moved(const Expr& expr, const Move& move, LabelsPtr labels);

[[nodiscard]] Expr with_notes(const Expr& expr, Notes notes);

/// Of a result that has the axes of `operand`.
[[nodiscard]] Notes notes_after(const Expr& operand, Effect effect);

/// `source`'s elements, which are opened only while a plan reads them.
[[nodiscard]] Expr deferred(Dtype dtype, const Layout& layout, OpenSource source, Notes notes);

}  // namespace ops
}  // namespace nxa
