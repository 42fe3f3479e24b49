#include "formats/files/stored_form.hpp"

#include "array/kept_view.hpp"
#include "ops/expr.hpp"

namespace nxa {

StoredForm stored_form(const Expr& expr, bool keep_layout) {
  if (!keep_layout) return {node_of(expr)};
  const KeptView kept = keep_view(layout_of(expr), expr.dtype());
  if (kept.layout == Layout(expr.shape())) return {node_of(expr)};
  const std::int64_t count = kept.layout.span().hi;
  if (kept.span) {
    return {graph::move(storage_of(expr), Slice{{kept.span->lo}, {count}, {1}}), kept.layout};
  }
  const NodePtr packed = graph::move(graph::move(node_of(expr), kept.slice), kept.permute);
  return {graph::move(packed, Reshape{{count}}), kept.layout};
}

}  // namespace nxa
