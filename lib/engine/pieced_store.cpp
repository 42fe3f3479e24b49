#include "engine/pieced_store.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"
#include "array/memory.hpp"
#include "engine/nodes/load.hpp"
#include "engine/overlap.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

/// Visits, in C order, the parts of `box` between the multiples of `pitch`. Its steps are 1.
void for_each_cut(const Box& box, const Dims& pitch, const std::function<void(const Box&)>& visit) {
  Dims cells = pitch;
  for (int axis = 0; axis < box.rank(); ++axis) {
    cells[axis] = box.last(axis) / pitch[axis] - box.start[axis] / pitch[axis] + 1;
  }
  for_each_index(cells, [&](const Dims& index) {
    Box part = box;
    for (int axis = 0; axis < box.rank(); ++axis) {
      const std::int64_t edge = (box.start[axis] / pitch[axis] + index[axis]) * pitch[axis];
      const std::int64_t first = std::max(edge, box.start[axis]);
      part.set(axis, first, std::min(edge + pitch[axis], box.last(axis) + 1) - first);
    }
    visit(part);
  });
}

class PiecedStore final : public Source, public Sink {
 public:
  PiecedStore(KeptStore line, const Dims& shape, Piecing cuts)
      : Source({line.source->traits().name, line.source->traits().dtype, Layout(shape)}),
        Sink({.chunks = cuts.cell, .only_gathers = true, .shared = line.sink->traits().shared}),
        line_(std::move(line)),
        all_(whole_box(shape)),
        cuts_(std::move(cuts)) {}

  [[nodiscard]] const Piecing& cuts() const { return cuts_; }

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) override {
    constexpr std::int64_t batch_bytes = 256 << 10;
    const int width = width_of(values.dtype);
    Scratch batch;
    std::byte* data = batch.take(batch_bytes + product(largest_piece()) * width);
    for_each_cut(box, cuts_.cell, [&](const Box& cell) {
      std::int64_t position = elements_before(all_, cell);
      std::int64_t held = 0;
      const auto flush = [&] {
        if (held == 0) return;
        line_.sink->write(line_box(position, held), dense_block(data, values.dtype, {held}), [] {});
        position += std::exchange(held, 0);
      };
      for_each_cut(cell, cuts_.wanted, [&](const Box& piece) {
        copy_block(part_of(values, place_within(box, piece).value()),
                   dense_block(data + held * width, values.dtype, piece.count));
        held += product(piece.count);
        if (held * width >= batch_bytes) flush();
      });
      flush();
    });
  }

  void unite(Team& team) override { line_.sink->unite(team); }

  void read(const Box& box, const Block& to) override {
    for_each_cut(rounded_out(box, cuts_.cell, all_), cuts_.cell, [&](const Box& cell) {
      const std::int64_t position = elements_before(all_, cell);
      for_each_cut(rounded_out(box, cuts_.wanted, cell), cuts_.wanted, [&](const Box& piece) {
        const std::optional<Overlap> shared = overlap_of(piece, box);
        if (!shared) return;
        const Layout part = layout_of_box(Layout(piece.count), shared->in_first);
        const auto [lo, hi] = part.span();
        thread_local Scratch room;
        std::byte* data = room.take((hi - lo) * width_of(to.dtype));
        line_.source->read_run(position + elements_before(cell, piece) + lo, hi - lo, data);
        copy_block({data, to.dtype, part.shape(), part.strides()}, part_of(to, shared->in_second));
      });
    });
  }

  /// The least box with edges at multiples of `pitch` that holds `box`, cut off at `bounds`.
  [[nodiscard]] static Box rounded_out(const Box& box, const Dims& pitch, Box bounds) {
    for (int axis = 0; axis < box.rank(); ++axis) {
      const std::int64_t size = pitch[axis];
      const std::int64_t first = std::max(box.start[axis] / size * size, bounds.start[axis]);
      const std::int64_t last = std::min((box.last(axis) / size + 1) * size - 1, bounds.last(axis));
      bounds.set(axis, first, last + 1 - first);
    }
    return bounds;
  }

 private:
  [[nodiscard]] Dims largest_piece() const {
    Dims piece = cuts_.cell;
    for (int axis = 0; axis < piece.size(); ++axis)
      piece[axis] = std::min(piece[axis], cuts_.wanted[axis]);
    return piece;
  }

  KeptStore line_;
  Box all_;
  Piecing cuts_;
};

class PiecedLoadNode final : public LoadNode {
 public:
  PiecedLoadNode(const std::shared_ptr<PiecedStore>& store, const Dims& shape)
      : LoadNode(store, shape), cuts_(store->cuts()) {}

  NodePtr with_operands(std::vector<NodePtr> /*operands*/) const override {
    return std::make_shared<PiecedLoadNode>(*this);
  }

  /// A piece is read from the first element that is wanted to the last.
  Cost cost(const Box& box) const override {
    const Box cells = PiecedStore::rounded_out(box, cuts_.cell, whole_box(shape()));
    Box read = PiecedStore::rounded_out(box, cuts_.wanted, cells);
    read.count[0] = box.last(0) - box.start[0] + 1;
    double pieces = 1;
    for (int axis = 0; axis < rank(); ++axis) {
      const auto cuts = [&](std::int64_t pitch) {
        return box.last(axis) / pitch - box.start[axis] / pitch;
      };
      pieces *=
          double(std::min(1 + cuts(cuts_.cell[axis]) + cuts(cuts_.wanted[axis]), box.count[axis]));
    }
    const auto bytes = double(bytes_of(read));
    Cost cost = Node::cost(box);  // NOLINT(bugprone-parent-virtual-call): it prices its own reads.
    cost.add({.time = pieces * price::call + ReadPrice().of(pieces, bytes), .bytes_read = bytes});
    return cost;
  }

  Grain grain(std::span<const Grain> /*operands*/) const override {
    Grain grain(rank());
    grain.size = cuts_.wanted;
    return grain;
  }

 private:
  Piecing cuts_;
};

}  // namespace

KeptStore pieced_store(const KeptStore& line, const Dims& shape, const Piecing& cuts) {
  const auto store = std::make_shared<PiecedStore>(line, shape, cuts);
  return {store, nullptr, std::make_shared<PiecedLoadNode>(store, shape), line.bytes};
}

}  // namespace nxa
