// The span-or-pack rule: how an array is copied so that the copy is the same view.
#pragma once

#include <optional>

#include "nxa/dtype.hpp"
#include "nxa/layout.hpp"
#include "nxa/move.hpp"

namespace nxa {

struct KeptView {
  /// Where the elements lie in the copy, which holds the positions from 0 to its span's end.
  Layout layout;

  /// The source's positions, if they are copied as they lie: its span, from a whole byte on.
  std::optional<Span> span;

  /// Without a span, the copy holds the source after these two moves, in C order.
  Slice slice;
  Permute permute;
};

/// Takes the span if it has no more bytes than the elements, an axis of stride 0 counted once.
/// Otherwise packs: the other axes lie densely by decreasing |stride|, ties in axis order, and each
/// stride keeps its sign.
[[nodiscard]] KeptView keep_view(const Layout& layout, Dtype dtype);

}  // namespace nxa
