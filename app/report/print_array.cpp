#include "app/report/print_array.hpp"

#include <algorithm>

#include "app/report/grid.hpp"
#include "array/axes.hpp"
#include "engine/execute.hpp"
#include "kernels/number_text.hpp"
#include "kernels/unaligned.hpp"
#include "ops/expr.hpp"
#include "ops/text.hpp"

namespace nxa::app {
namespace {

constexpr std::int64_t most_printed_whole = 1000;

class GridSink : public FlatSink {
 public:
  GridSink(const Expr& array, const Dims& shape, Grid& grid)
      : FlatSink(shape, /*sequential=*/true),
        number_(array.dtype(), NumberStyle::plain),
        width_(width_of(array.dtype())),
        text_(ops::text_in(array)),
        grid_(grid) {}

  void write_run(std::int64_t /*position*/, std::int64_t count, std::byte* values) override {
    std::string text;
    for (std::int64_t i = 0; i < count; ++i) {
      text.clear();
      if (text_ != nullptr) {
        text = ops::in_quotes(text_->lexicon->at(load_unaligned<std::int64_t>(values, i)));
      } else {
        number_.append(values + i * width_, text);
      }
      grid_.add(text);
    }
  }

 private:
  NumberText number_;
  int width_;
  const Text* text_;
  Grid& grid_;
};

Dims long_axes(const Dims& shape) {
  Dims axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 2 * Grid::edge) axes.push_back(axis);
  }
  return axes;
}

NodePtr without_unit_axes(const NodePtr& node) {
  Dims shape;
  for (const std::int64_t extent : graph::shape_of(node)) {
    if (extent != 1) shape.push_back(extent);
  }
  return graph::move(node, Reshape{shape});
}

/// Both edges of each long axis, in C order. They are two windows on it, so that one view and one
/// evaluation serve, as they must when the input is a pipe.
NodePtr edges_of(NodePtr node) {
  if (graph::shape_of(node).size() > max_rank / 2) node = without_unit_axes(node);
  const Dims& shape = graph::shape_of(node);
  const Dims axes = long_axes(shape);
  Window window{.axes = axes,
                .size = Dims::filled(axes.size(), Grid::edge),
                .dilation = Dims::filled(axes.size(), 1)};
  Dims order;
  for (int axis = 0; axis < shape.size(); ++axis) {
    order.push_back(axis);
    if (std::ranges::count(axes, axis) == 0) continue;
    order.push_back(shape.size() + window.step.size());
    window.step.push_back(shape[axis] - Grid::edge);
  }
  return graph::move(graph::move(node, window), Permute{order});
}

}  // namespace

void print_array(const Expr& array, bool full, const Options& options) {
  const bool whole = full || array.size() <= most_printed_whole;
  const Dims elided = whole ? Dims() : long_axes(array.shape());
  const NodePtr shown = elided.empty() ? node_of(array) : edges_of(node_of(array));
  Grid grid(array.shape(), elided);
  GridSink sink(array, graph::shape_of(shown), grid);
  execute(shown, sink, options);
  grid.finish();
}

}  // namespace nxa::app
