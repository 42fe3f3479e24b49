#include "engine/nodes/load.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "engine/array_ends.hpp"
#include "engine/device/placement.hpp"
#include "engine/grid.hpp"
#include "engine/runs.hpp"
#include "engine/workspace.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

/// How many chunks of extent `chunk` a box like this one touches along `axis`, on average.
double chunks_touched(const Box& box, int axis, std::int64_t chunk, std::int64_t extent) {
  if (box.step[axis] >= chunk) return static_cast<double>(box.count[axis]);
  const std::int64_t reach = box.last(axis) - box.start[axis];
  const std::int64_t period = box.count[axis] * box.step[axis];
  const bool aligned = (period % chunk == 0 || chunk % period == 0) &&
                       box.start[axis] % std::min(chunk, period) < box.step[axis];
  if (aligned || 2 * reach >= extent || 8 * reach < chunk) {
    const std::int64_t here = box.last(axis) / chunk - box.start[axis] / chunk + 1;
    return static_cast<double>(here);
  }
  return std::min(static_cast<double>(reach) / static_cast<double>(chunk) + 1,
                  static_cast<double>(ceil_div(extent, chunk)));
}

double requests_for(const SourceTraits& traits, double reads) {
  return traits.read_price.is_remote() ? reads : 0;
}

/// `most` is how many the worst box touches.
Cost cost_of_chunks(const SourceTraits& traits, double chunks, double most) {
  const double bytes = chunks * static_cast<double>(chunk_bytes(traits));
  const double per_byte = traits.compressed ? price::decode_byte : price::read_byte;
  // The prices of a chunk include reading it from a local file.
  const double dearer = traits.read_price.of(chunks, bytes) - ReadPrice().of(chunks, bytes);
  return {.time = chunks * price::call,
          .held_time = chunks * price::chunk + bytes * per_byte + dearer,
          .held_memory = most * static_cast<double>(chunk_bytes(traits)),
          .held_bytes_read = bytes,
          .held_requests = requests_for(traits, chunks)};
}

/// Pieces of `layout` that follow its order in memory and fit the CPU's cache, but still fill whole
/// cache lines of `to`.
Dims piece_of(const Layout& layout, const Block& to) {
  constexpr std::int64_t piece_bytes = 256 << 10;
  const int width = width_of(to.dtype);
  Dims least = Dims::filled(to.rank(), 1);
  const Dims order = memory_order(to.strides);
  for (int k = to.rank() - 1; k >= 0; --k) {
    least[order[k]] = std::min(ceil_div(cache_line, product(least) * width), to.shape[order[k]]);
  }
  Dims piece = layout.shape();
  for (const std::int64_t axis : memory_order(layout.strides())) {
    if (layout.strides()[axis] == 0) break;
    piece[axis] = 1;
    const std::int64_t fitting = piece_bytes / (product(piece) * width);
    piece[axis] = std::clamp<std::int64_t>(fitting, least[axis], layout.shape()[axis]);
    if (fitting >= least[axis]) break;
  }
  return piece;
}

}  // namespace

LoadNode::LoadNode(std::shared_ptr<Source> source, const Dims& shape)
    : Node(source->traits().dtype, shape, {}), source_(std::move(source)) {}

std::string LoadNode::signature() const {
  return fmt::format("load {}", static_cast<const void*>(source_.get()));
}

NodePtr LoadNode::with_operands(std::vector<NodePtr> /*operands*/) const {
  return std::make_shared<LoadNode>(*this);
}

Cost LoadNode::cost(const Box& box) const {
  const SourceTraits& traits = source_->traits();
  const auto bytes = static_cast<double>(bytes_of(box));
  const auto runs = static_cast<double>(Runs(layout_of_box(traits.layout, box), 0).count());
  Cost cost = Node::cost(box);
  if (traits.chunks.empty()) {
    cost.add({.time = price::chunk + traits.read_price.of(runs, bytes),
              .bytes_read = bytes,
              .requests = requests_for(traits, runs)});
    return cost;
  }
  double chunks = 1;
  double most = 1;
  for (int axis = 0; axis < rank(); ++axis) {
    const double along = chunks_touched(box, axis, traits.chunks[axis], shape()[axis]);
    chunks *= along;
    most *= std::ceil(along);
  }
  cost.time += runs * price::memory_run;
  cost.add(cost_of_chunks(traits, chunks, most));
  return cost;
}

Grain LoadNode::grain(std::span<const Grain> /*operands*/) const {
  Grain grain(rank());
  if (!source_->traits().chunks.empty()) grain.size = source_->traits().chunks;
  return grain;
}

int LoadNode::readers_in(const Workspace& space) const {
  return source_->traits().read_price.is_remote() ? space.context().readers_per_task : 1;
}

void LoadNode::fill(Workspace& space, const Box& box, const Block& to) const {
  const Dims& chunk = source_->traits().chunks;
  if (readers_in(space) == 1 || chunk.empty()) return source_->read(box, to);
  // The chunks that the box meets are asked for side by side.
  Grain within(rank());
  for (int axis = 0; axis < rank(); ++axis) {
    within.follow(axis, grain({}), axis, box.start[axis], box.step[axis]);
  }
  const Grid pieces(box.count, within.size, within.phase, all_axes(rank()));
  run_reads(pieces.size(), readers_in(space), [&](std::int64_t number) {
    const Box piece = pieces.box(number);
    source_->read(box.part(piece.start, piece.count), to.part(piece.start, piece.count));
  });
}

FlatLoadNode::FlatLoadNode(const std::shared_ptr<FlatSource>& source, Layout layout,
                           std::string content)
    : LoadNode(source, layout.shape()),
      flat_(source),
      layout_(std::move(layout)),
      content_(std::move(content)) {}

std::string FlatLoadNode::signature() const {
  return fmt::format("{} {} {}", layout_.strides(), layout_.offset(),
                     content_.empty() ? LoadNode::signature() : "constant " + content_);
}

NodePtr FlatLoadNode::with_operands(std::vector<NodePtr> /*operands*/) const {
  return std::make_shared<FlatLoadNode>(*this);
}

NodePtr FlatLoadNode::absorb(const Move& move, const Dims& /*shape*/) const {
  const std::optional<Layout> moved = layout_after(layout_, move);
  return moved ? with_layout(*moved) : nullptr;
}

Cost FlatLoadNode::cost(const Box& box) const {
  const SourceTraits& traits = flat_->traits();
  const Layout part = layout_of_box(layout_, box);
  const int width = width_of(dtype());
  if (traits.in_memory || traits.sequential) {
    const auto runs = static_cast<double>(Runs(part, cache_line / width).count());
    const auto stretch = static_cast<double>(part.span().hi - part.span().lo) * width;
    Cost cost{.time = price::call + runs * price::memory_run};
    if (traits.sequential) {
      cost.held_time = traits.read_price.of(1, stretch);
      cost.held_memory = cost.held_bytes_read = stretch;
    }
    return cost;
  }
  const Runs runs = runs_to_read(*flat_, part);
  const auto count = static_cast<double>(runs.count());
  const double bytes = static_cast<double>(runs.elements()) * width;
  Cost cost{.time = price::call + traits.read_price.of(count, bytes), .memory = bytes};
  if (traits.chunks.empty()) {
    cost.bytes_read = bytes;
    cost.requests = requests_for(traits, count);
  } else {
    const Box run{{part.span().lo}, {runs.length()}, {1}};
    const double each = chunks_touched(run, 0, traits.chunks[0], traits.layout.span().hi);
    cost.add(cost_of_chunks(traits, count * each, count * std::ceil(each)));
  }
  return cost;
}

Grain FlatLoadNode::grain(std::span<const Grain> /*operands*/) const { return Grain(rank()); }

ConstBlock FlatLoadNode::produce(Workspace& space, const Box& box) const {
  const Layout part = layout_of_box(layout_, box);
  if (flat_->traits().in_memory) return block_at(flat_->memory(), dtype(), part);
  if (flat_->traits().sequential) {
    const Workspace::Stretch& stretch = space.stretches.at(flat_.get());
    const Layout within(part.shape(), part.strides(), part.offset() - stretch.first);
    return block_at(stretch.data, dtype(), within);
  }
  const Runs runs = runs_to_read(*flat_, part);
  return read_runs(*flat_, runs, space.allocate(runs.elements() * width_of(dtype())),
                   readers_in(space));
}

void FlatLoadNode::fill(Workspace& space, const Box& box, const Block& to) const {
  if (flat_->traits().in_memory || flat_->traits().sequential) {
    copy_block(produce(space, box), to);
    return;
  }
  const Layout part = layout_of_box(layout_, box);
  const Runs runs = runs_to_read(*flat_, part);
  if (runs.elements() == to.size() && is_dense(to) && runs.gather_in_c_order()) {
    read_runs(*flat_, runs, to.data, readers_in(space));
    return;
  }
  const bool is_far = flat_->traits().read_price.is_remote() || flat_->traits().is_spread;
  const Grid pieces(box.count, is_far ? box.count : piece_of(part, to));
  for (std::int64_t i = 0; i < pieces.size(); ++i) {
    const Workspace::Scope scope(space);
    const Box piece = pieces.box(i);
    copy_block(produce(space, box.part(piece.start, piece.count)),
               to.part(piece.start, piece.count));
  }
}

namespace graph {

NodePtr load(std::shared_ptr<Source> source) {
  const Layout& layout = source->traits().layout;
  if (const auto flat = as_flat(source)) return load(flat, layout);
  return std::make_shared<LoadNode>(std::move(source), layout.shape());
}

NodePtr load(const std::shared_ptr<FlatSource>& source, const Layout& positions) {
  return std::make_shared<FlatLoadNode>(source, positions);
}

NodePtr load(const Array& array) {
  if (!array.device().is_host()) return load_from_device(array);
  return load(std::make_shared<ArraySource>(array));
}

NodePtr constant(const Array& array) {
  constexpr std::int64_t largest_shared = 256;
  std::string content;
  if (array.buffer().size() <= largest_shared) {
    const Claim claim(array.buffer());
    content.assign(reinterpret_cast<const char*>(claim.bytes().data()), claim.bytes().size());
  }
  return std::make_shared<FlatLoadNode>(std::make_shared<ArraySource>(array), array.layout(),
                                        std::move(content));
}

}  // namespace graph
}  // namespace nxa
