// im2col and its adjoint.
#include <algorithm>

#include "array/axes.hpp"
#include "nxa/ops.hpp"
#include "ops/arguments.hpp"
#include "ops/map.hpp"
#include "ops/views.hpp"

namespace nxa {
namespace {

using ops::fail_in;

/// How patches lie over the spatial axes. Each list has an entry for each of them.
struct Geometry {
  Dims step;
  Dims dilation;
  std::vector<Margin> margins;
  Dims patches;

  Geometry(std::string_view name, const Dims& spatial, const Dims& size,
           const PatchOptions& options)
      : step(ops::one_per_axis(name, "step", options.step, size.size())),
        dilation(ops::one_per_axis(name, "dilation", options.dilation, size.size())),
        margins(options.pad.empty() ? std::vector<Margin>(size.size()) : options.pad) {
    if (size.empty()) fail_in("size", "{}: size needs an extent for each spatial axis", name);
    for (const auto& [param, values] :
         {std::pair{"size", size}, {"step", step}, {"dilation", dilation}}) {
      if (std::ranges::min(values) >= 1) continue;
      fail_in(param, "{}: {} is {}, but each must be at least 1", name, param, values);
    }
    if (std::ssize(margins) != size.size()) {
      fail_in("pad", "{}: got {} [before, after] pairs, but size {} needs {}", name, margins.size(),
              size, size.size());
    }
    const Dims padded = ops::padded_shape(name, "pad", spatial, margins);
    const Dims windows = shape_after(padded, Window{all_axes(size.size()), size, step, dilation});
    patches = Dims(windows.begin(), windows.begin() + size.size());
    if (product(patches) == 0) {
      fail("{}: no patch of size {} and dilation {} fits the spatial shape {}, margins included",
           name, size, dilation, padded);
    }
  }
};

/// The `batches` first axes stay, and the others give way to new ones.
ops::Notes batch_notes(const Expr& a, int batches, int rank, ops::Effect effect) {
  ops::AxisMap from = ops::kept(all_axes(batches));
  from.resize(rank);
  return {ops::rearranged(ops::labels_of(a), from), ops::derived_meaning({&a, 1}, effect)};
}

Dims operator+(Dims front, const Dims& back) {
  for (const std::int64_t value : back) front.push_back(value);
  return front;
}

}  // namespace

Expr unfold(const Expr& a, const Dims& size, const PatchOptions& options) {
  const int leading = a.rank() - size.size();
  if (leading < 1) {
    fail_in("size", "unfold: size {} needs a channel axis and {} more, but the shape is {}", size,
            size.size(), a.shape());
  }
  const Dims spatial(a.shape().begin() + leading, a.shape().end());
  const Geometry geometry("unfold", spatial, size, options);
  std::vector<Margin> margins(leading);
  margins.insert(margins.end(), geometry.margins.begin(), geometry.margins.end());
  const Expr padded = pad(a, margins, zeros({}, a.dtype()));
  const Expr windows = window(padded.shape() == a.shape() ? a : padded, size,
                              {.step = geometry.step, .dilation = geometry.dilation});

  Dims offsets_first = all_axes(windows.rank());
  std::rotate(offsets_first.begin() + leading, offsets_first.begin() + a.rank(),
              offsets_first.end());
  Dims shape(a.shape().begin(), a.shape().begin() + leading);
  shape.back() *= product(size);
  shape.push_back(product(geometry.patches));
  return ops::computed("unfold", node_of(reshape(permute(windows, offsets_first), shape)),
                       batch_notes(a, leading - 1, shape.size(), ops::Effect::represents));
}

Expr fold(const Expr& a, const Dims& size, const Dims& output, const PatchOptions& options) {
  if (output.size() != size.size() || std::ranges::any_of(output, [](auto n) { return n < 0; })) {
    fail_in("output", "fold: output is {}, but size {} needs {} extents, none negative", output,
            size, size.size());
  }
  check_shape(output);
  const Geometry geometry("fold", output, size, options);
  const int channel_axis = a.rank() - 2;
  if (channel_axis < 0 || a.shape()[channel_axis] % product(size) != 0 ||
      a.shape().back() != product(geometry.patches)) {
    fail("fold: size {} and output {} need a shape that ends [channels * {}, {}], not {}", size,
         output, product(size), product(geometry.patches), a.shape());
  }
  Dims leading(a.shape().begin(), a.shape().end() - 1);
  leading.back() /= product(size);

  ops::Map map("fold", {a});
  NodePtr node = graph::move(map.arithmetic().input(a), Reshape{leading + size + geometry.patches});
  for (int k = 0; k < size.size(); ++k) {
    node = graph::fold(node, {.offset_axis = leading.size(),
                              .window_axis = leading.size() + size.size(),
                              .extent = output[k],
                              .step = std::min(geometry.step[k], max_elements),
                              .dilation = std::min(geometry.dilation[k], max_elements),
                              .before = geometry.margins[k].before});
  }
  return ops::computed(
      "fold", map.rounded(node),
      batch_notes(a, channel_axis, graph::shape_of(node).size(), ops::Effect::transforms));
}

}  // namespace nxa
