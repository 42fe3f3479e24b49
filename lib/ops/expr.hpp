// Where expressions meet the engine: what formats and the command need beyond the public header.
#pragma once

#include <functional>
#include <memory>

#include "engine/graph.hpp"
#include "engine/source.hpp"
#include "nxa/expr.hpp"

namespace nxa {

using OpenSource = std::function<std::shared_ptr<Source>()>;

/// The source's elements, under the layout that its traits give.
[[nodiscard]] Expr expr_of(std::shared_ptr<Source> source);

/// What to hand to execute. Throws Error for a weak integer that int64 cannot hold.
[[nodiscard]] NodePtr node_of(const Expr& expr);

/// Where the elements would lie if each view were taken and all else made a fresh C-contiguous
/// array. It says nothing of how the engine computes them.
[[nodiscard]] const Layout& layout_of(const Expr& expr);

/// The elements that layout_of addresses, by position: rank 1, up to at least the span's end.
[[nodiscard]] NodePtr storage_of(const Expr& expr);

}  // namespace nxa
