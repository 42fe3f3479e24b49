// Random graphs of int64, each beside its value as plain loops over indices compute it.
#pragma once

#include <functional>
#include <numeric>
#include <string>

#include "ends.hpp"
#include "engine/graph.hpp"
#include "support/random.hpp"

namespace nxa::test {

struct Known {
  NodePtr node;
  Dims shape;
  Values values;

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] std::int64_t at(const Dims& index) const {
    return values.at(dot(index, c_strides(shape)));
  }
};

inline Known tabulate(const NodePtr& node, const std::function<std::int64_t(const Dims&)>& value) {
  Known known{node, graph::shape_of(node), {}};
  for_each_index(known.shape, [&](const Dims& index) { known.values.push_back(value(index)); });
  return known;
}

inline std::int64_t wrapping_sum(std::int64_t a, std::int64_t b) {
  return std::int64_t(std::uint64_t(a) + std::uint64_t(b));
}

class RandomGraph : public Random {
 public:
  using Random::Random;

  Dims part_of(Dims shape) {
    for (std::int64_t& extent : shape) extent = integer(1, std::max<std::int64_t>(extent, 1));
    return shape;
  }

  Known make() {
    Known x = source(shape(4, 7));
    for (auto steps = integer(1, 6); steps > 0 && !x.values.empty(); --steps) {
      if (Known next = step(x); next.values.size() < 1500 && next.rank() <= 6) x = std::move(next);
    }
    return x;
  }

  /// Graphs that often build on each other.
  std::vector<Known> make_family() {
    std::vector<Known> family{source(shape(3, 7))};
    for (auto count = integer(1, 8); count > 0; --count) {
      const Known& x = family[integer(0, std::ssize(family) - 1)];
      Known next = one_in(5) || x.values.empty() ? make() : (one_in(3) ? reduce(x) : step(x));
      if (next.values.size() < 500 && next.rank() <= 6) family.push_back(std::move(next));
    }
    if (one_in(2)) std::ranges::reverse(family);
    return family;
  }

  std::string story;
  bool defers = false;  ///< Whether every other source is a deferred array.

 private:
  NodePtr load(const std::shared_ptr<Source>& source) {
    if (!defers || ++loads_ % 2 == 0) return graph::load(source);
    return graph::deferred(Dtype::int64, source->traits().layout.shape(), [=] { return source; });
  }

  int loads_ = 0;

  /// With a `limit`, the values are indices of an axis of that extent.
  Known source(const Dims& shape, std::int64_t limit = 0) {
    Values values(product(shape));
    for (std::int64_t& value : values)
      value = limit ? integer(-limit, limit - 1) : integer(-20, 20);
    std::int64_t kind = integer(shape.empty() ? 1 : 0, 4);
    if (kind == 1 && limit > 0) kind = 3;
    story += fmt::format("source{} {} ", kind, shape);
    if (kind == 0) {
      return {load(std::make_shared<FakeChunks>(values, shape, part_of(shape))), shape, values};
    }
    if (kind == 1) {
      std::iota(values.begin(), values.end(), 0);
      return {graph::iota(shape), shape, values};
    }
    const Layout layout(shape, dense_strides(shape, integer(0, 1) ? all_axes(shape.size())
                                                                  : permutation(shape.size())));
    NodePtr node = load(std::make_shared<FakeFile>(values, layout, kind == 2));
    if (kind == 3) {
      const Array array(Dtype::int64, layout, Buffer::allocate(8 * layout.size()));
      std::memcpy(Claim(array.buffer()).writable_bytes().data(), values.data(), 8 * values.size());
      node = graph::load(array);
    }
    return tabulate(node, [&](const Dims& index) { return values[layout.position(index)]; });
  }

  Known step(const Known& x) {
    using Step = Known (RandomGraph::*)(const Known&);
    static constexpr std::array<Step, 17> steps{
        &RandomGraph::slice,   &RandomGraph::permute, &RandomGraph::reshape,
        &RandomGraph::reshape, &RandomGraph::window,  &RandomGraph::broadcast,
        &RandomGraph::combine, &RandomGraph::bitcast, &RandomGraph::reduce,
        &RandomGraph::centre,  &RandomGraph::scan,    &RandomGraph::difference,
        &RandomGraph::join,    &RandomGraph::overlay, &RandomGraph::gather,
        &RandomGraph::scatter, &RandomGraph::fold};
    const std::int64_t kind = integer(0, std::ssize(steps) - 1);
    Known next = (this->*steps[kind])(x);
    story += fmt::format("step{} {} ", kind, next.shape);
    return next;
  }

  static Known sliced(const Known& x, const Slice& move) {
    return tabulate(graph::move(x.node, move), [&](Dims index) {
      for (int k = 0; k < x.rank(); ++k) index[k] = move.start[k] + index[k] * move.step[k];
      return x.at(index);
    });
  }

  static Known added(const Known& a, const Known& b) {
    const NodePtr twice = graph::map(MapOp::add, {a.node, a.node});
    return tabulate(graph::map(MapOp::add, {twice, b.node}), [&](const Dims& index) {
      return wrapping_sum(wrapping_sum(a.at(index), a.at(index)), b.at(index));
    });
  }

  Known slice(const Known& x) {
    Slice move;
    for (const std::int64_t extent : x.shape) {
      const std::int64_t step = integer(1, 3) * (integer(0, 2) == 0 ? -1 : 1);
      const std::int64_t skipped = integer(0, extent / 3);
      const std::int64_t most = ceil_div(extent - skipped, std::abs(step));
      move.start.push_back(step > 0 ? skipped : extent - 1 - skipped);
      move.count.push_back(integer(0, 50) == 0 ? 0 : integer(ceil_div(most, 2), most));
      move.step.push_back(step);
    }
    return sliced(x, move);
  }

  Known permute(const Known& x) {
    const Dims axes = permutation(x.rank());
    return tabulate(graph::move(x.node, Permute{axes}), [&](const Dims& index) {
      Dims old = index;
      for (int k = 0; k < x.rank(); ++k) old[axes[k]] = index[k];
      return x.at(old);
    });
  }

  Known reshape(const Known& x) {
    Dims shape{std::ssize(x.values)};
    for (auto splits = integer(0, 3); splits > 0; --splits) {
      const std::int64_t factor = std::gcd(shape[0], integer(1, 12));
      shape[0] /= factor;
      shape.insert(int(integer(1, shape.size())), factor);
    }
    shape = pick(shape, permutation(shape.size()));
    return {graph::move(x.node, Reshape{shape}), shape, x.values};
  }

  Known window(const Known& x) {
    if (x.rank() == 0) return x;
    const std::int64_t axis = integer(0, x.rank() - 1);
    const Window move{{axis}, {integer(1, 3)}, {integer(1, 3)}, {integer(1, 2)}};
    return tabulate(graph::move(x.node, move), [&](Dims index) {
      index[axis] = index[axis] * move.step[0] + index.back() * move.dilation[0];
      index.pop_back();
      return x.at(index);
    });
  }

  Known broadcast(const Known& x) {
    Dims shape = x.shape;
    for (std::int64_t& extent : shape) extent = extent == 1 ? integer(1, 3) : extent;
    shape.insert(0, integer(1, 3));
    return tabulate(graph::move(x.node, Broadcast{shape}), [&](Dims index) {
      index.erase(0);
      for (int k = 0; k < x.rank(); ++k) index[k] %= x.shape[k];
      return x.at(index);
    });
  }

  Known combine(const Known& x) { return added(x, source(x.shape)); }

  Known difference(const Known& x) {
    if (x.rank() == 0) return x;
    const Box all = whole_box(x.shape);
    const std::int64_t axis = integer(0, x.rank() - 1);
    Slice early{all.start, all.count, all.step};
    --early.count[axis];
    Slice late = early;
    ++late.start[axis];
    return added(sliced(x, early), sliced(x, late));
  }

  /// Reverses each number's nibbles, by way of a sub-byte dtype.
  Known bitcast(const Known& x) {
    const NodePtr nibbles = graph::bitcast(x.node, Dtype::uint4);
    const Box all = whole_box(graph::shape_of(nibbles));
    Slice flip{all.start, all.count, all.step};
    flip.start.back() = 15;
    flip.step.back() = -1;
    return tabulate(graph::bitcast(graph::move(nibbles, flip), Dtype::int64), [&](const Dims& i) {
      std::uint64_t reversed = 0;
      for (int k = 0; k < 16; ++k)
        reversed = reversed << 4 | (std::uint64_t(x.at(i)) >> 4 * k & 15);
      return std::int64_t(reversed);
    });
  }

  Known reduced(const Known& x, const Dims& axes) {
    const ReduceOp op = std::array{ReduceOp::sum, ReduceOp::max, ReduceOp::argmax}[integer(0, 2)];
    return tabulate(graph::reduce(x.node, {op}, axes), [&](const Dims& kept) {
      Values line;
      for_each_index(pick(x.shape, axes), [&](const Dims& along) {
        Dims index = kept;
        for (int k = 0; k < axes.size(); ++k) index.insert(int(axes[k]), along[k]);
        line.push_back(x.at(index));
      });
      const auto greatest = std::ranges::max_element(line);
      if (op == ReduceOp::max) return *greatest;
      if (op == ReduceOp::argmax) return std::int64_t(greatest - line.begin());
      return std::accumulate(line.begin(), line.end(), std::int64_t{0}, wrapping_sum);
    });
  }

  Known reduce(const Known& x) {
    Dims axes;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (integer(0, 1) == 1) axes.push_back(axis);
    }
    return integer(0, 1) == 1 ? reduced(x, axes) : added(reduced(x, axes), reduced(x, axes));
  }

  Known centre(const Known& x) {
    if (x.rank() == 0) return x;
    const auto axis = int(integer(0, x.rank() - 1));
    const Known total = reduced(x, {axis});
    Dims shape = x.shape;
    shape[axis] = 1;
    const NodePtr back = graph::move(graph::move(total.node, Reshape{shape}), Broadcast{x.shape});
    return added(x, tabulate(back, [&](Dims index) {
                   index.erase(axis);
                   return total.at(index);
                 }));
  }

  Known join(const Known& x) {
    if (x.rank() == 0) return x;
    const auto axis = int(integer(0, x.rank() - 1));
    Dims shape = x.shape;
    const std::int64_t own = x.shape[axis];
    const std::int64_t between = shape[axis] = integer(1, 4);
    const Known other = source(shape);
    std::vector<Box> places{whole_box(x.shape), whole_box(shape), whole_box(x.shape)};
    places[1].start[axis] = own;
    places[2].start[axis] = own + between;
    shape[axis] += 2 * own;
    return tabulate(graph::assemble(shape, {x.node, other.node, x.node}, places), [&](Dims index) {
      if (index[axis] < own) return x.at(index);
      index[axis] -= own;
      if (index[axis] < between) return other.at(index);
      index[axis] -= between;
      return x.at(index);
    });
  }

  Known overlay(const Known& x) {
    Box place = whole_box(x.shape);
    for (int k = 0; k < x.rank(); ++k) {
      const std::int64_t start = integer(0, x.shape[k] / 2);
      const std::int64_t step = integer(1, 4);
      place.set(k, start, integer(1, ceil_div(x.shape[k] - start, step)), step);
    }
    const Known value = source(place.count);
    Known result = x;
    result.node = graph::assemble(x.shape, {x.node, value.node}, {whole_box(x.shape), place});
    for_each_index(place.count, [&](const Dims& i) {
      result.values[dot(place.part(i, place.count).start, c_strides(x.shape))] = value.at(i);
    });
    return result;
  }

  Known gather(const Known& x) {
    if (x.rank() == 0) return x;
    const auto axis = int(integer(0, x.rank() - 1));
    const std::int64_t extent = x.shape[axis];
    Dims shape = x.shape;
    shape[axis] = integer(1, 9);
    const bool slices = one_in(2);
    const Known chosen = source(slices ? Dims{shape[axis]} : shape, extent);
    return tabulate(graph::gather(x.node, chosen.node, {"gather", axis, extent}), [&](Dims index) {
      index[axis] = (chosen.at(slices ? Dims{index[axis]} : index) + extent) % extent;
      return x.at(index);
    });
  }

  Known scatter(const Known& x) {
    if (x.rank() == 0) return x;
    const auto axis = int(integer(0, x.rank() - 1));
    const std::int64_t extent = x.shape[axis];
    Dims shape = x.shape;
    shape[axis] = integer(1, 2 * extent);
    const Known chosen = source(shape, extent);
    const Known updates = source(shape);
    const ScatterOp op = one_in(2) ? ScatterOp::set : ScatterOp::add;
    Known result = x;
    result.node = graph::scatter(x.node, chosen.node, updates.node, op, {"scatter", axis, extent});
    for_each_index(shape, [&](const Dims& index) {
      Dims target = index;
      target[axis] = (chosen.at(index) + extent) % extent;
      std::int64_t& value = result.values[dot(target, c_strides(x.shape))];
      value = wrapping_sum(op == ScatterOp::add ? value : 0, updates.at(index));
    });
    return result;
  }

  Known fold(const Known& x) {
    if (x.rank() < 2) return x;
    const auto later = int(integer(1, x.rank() - 1));
    const graph::Folding how{int(integer(0, later - 1)),
                             later,
                             integer(1, 20),
                             integer(1, 3),
                             integer(1, 3),
                             integer(0, 2)};
    Known result = tabulate(graph::fold(x.node, how), [](const Dims&) { return 0; });
    for_each_index(x.shape, [&](const Dims& index) {
      Dims target = index;
      target[later] = index[later] * how.step + index[how.offset_axis] * how.dilation - how.before;
      if (target[later] < 0 || target[later] >= how.extent) return;
      target.erase(how.offset_axis);
      std::int64_t& value = result.values[dot(target, c_strides(result.shape))];
      value = wrapping_sum(value, x.at(index));
    });
    return result;
  }

  Known scan(const Known& x) {
    if (x.rank() == 0) return x;
    const auto axis = int(integer(0, x.rank() - 1));
    return tabulate(graph::scan(x.node, ReduceOp::sum, axis), [&](Dims index) {
      std::int64_t total = 0;
      for (; index[axis] >= 0; --index[axis]) total = wrapping_sum(total, x.at(index));
      return total;
    });
  }
};

}  // namespace nxa::test
