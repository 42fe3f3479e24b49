#include "engine/nodes/swept_gather.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/fail.hpp"
#include "engine/overlap.hpp"
#include "kernels/copy.hpp"
#include "team/team.hpp"

namespace nxa {
namespace {

/// A run whose indices span no more than this many times its length reads for itself.
constexpr std::int64_t widest_narrow_run = 4;

/// How the work is cut up. An item is all that one index picks.
struct Cuts {
  int axis = 0;
  std::int64_t count = 0;   ///< Of the indices.
  std::int64_t extent = 0;  ///< Of the axis.
  Dims item;                ///< With 1 along the axis.
  std::int64_t item_bytes = 0;
  std::int64_t run = 1;
  int slab_bits = 0;

  [[nodiscard]] std::int64_t slab() const { return std::int64_t{1} << slab_bits; }
  [[nodiscard]] std::int64_t runs() const { return ceil_div(count, run); }
  [[nodiscard]] std::int64_t slabs() const { return ceil_div(extent, slab()); }
  [[nodiscard]] double run_memory() const {
    return double(run) * double(16 + (2 + widest_narrow_run) * item_bytes);
  }

  /// So many items, end to end, with the axes of the gather.
  [[nodiscard]] Block items(std::byte* data, Dtype dtype, std::int64_t length) const {
    Dims shape = item;
    shape[axis] = length;
    Dims order = other_axes(shape.size(), {axis});
    order.insert(0, axis);
    return {data, dtype, shape, dense_strides(shape, order)};
  }
};

/// Both stay small, for the CPU's cache, until what a run has of a slab is worth a read.
Cuts cuts_for(const GatherNode& node, const Box& region, const BlockLimits& limits) {
  const int axis = node.along().axis;
  Cuts cuts{axis, region.count[axis], node.along().extent, region.count};
  cuts.item[axis] = 1;
  cuts.item_bytes = product(cuts.item) * width_of(node.dtype());
  const double most_slab_bytes = std::min(limits.memory / 2, 0x1p30);
  const auto slab_memory = [&] { return double(cuts.slab()) * double(cuts.item_bytes); };
  constexpr std::int64_t long_stretch = 4096;
  while (cuts.run < cuts.count && cuts.run / cuts.slabs() < long_stretch) {
    const bool run_grows = 2 * cuts.run_memory() <= limits.memory &&
                           2 * cuts.run <= limits.elements && cuts.run < 1 << 30;
    const bool slab_grows = 2 * slab_memory() <= most_slab_bytes && cuts.slabs() > 1 &&
                            2 * cuts.slab() * product(cuts.item) <= limits.elements;
    if (run_grows && (!slab_grows || cuts.run_memory() < 4 * slab_memory())) {
      cuts.run *= 2;
    } else if (slab_grows) {
      ++cuts.slab_bits;
    } else {
      break;
    }
  }
  return cuts;
}

struct Sweep {
  /// Where each slab's stretch starts within the run, and then its end. All are 0 for a narrow run.
  [[nodiscard]] std::span<std::uint32_t> starts(std::int64_t run) {
    return table().subspan(run * (cuts.slabs() + 1), cuts.slabs() + 1);
  }

  [[nodiscard]] std::span<std::uint32_t> table() {
    std::call_once(allocation, [&] { all_starts.resize(cuts.runs() * (cuts.slabs() + 1)); });
    return all_starts;
  }

  const Cuts cuts;
  const IndexedAxis along;
  const KeptStore offsets;  ///< Within their slabs, as uint32.
  const KeptStore items;    ///< In the same order, as bytes.
  std::once_flag allocation = {};
  std::vector<std::uint32_t> all_starts = {};
};

template <class Item>
std::span<Item> span_of(const Block& block) {
  return {reinterpret_cast<Item*>(block.data), std::size_t(block.size())};
}

/// Item `k` of `to` becomes item `place(k)` of `from`.
template <class Place>
void pick_items(const std::byte* from, std::int64_t count, std::int64_t bytes, std::byte* to,
                Place place) {
  const auto loop = [&](auto width) {
    for (std::int64_t k = 0; k < count; ++k) {
      std::memcpy(to + k * width, from + std::int64_t{place(k)} * width, width);
    }
  };
  switch (bytes) {
    case 1: return loop(std::integral_constant<int, 1>());
    case 2: return loop(std::integral_constant<int, 2>());
    case 4: return loop(std::integral_constant<int, 4>());
    case 8: return loop(std::integral_constant<int, 8>());
    default: return loop(bytes);
  }
}

class OrderRunsJob final : public Job {
 public:
  explicit OrderRunsJob(std::shared_ptr<Sweep> sweep) : sweep_(std::move(sweep)) {}

  SinkTraits constraints() const override { return {.chunks = {sweep_->cuts.run}}; }

  Cost block_cost(const Dims& /*domain*/, const Dims& block) const override {
    return {.time = double(block[0]) * price::index, .memory = double(block[0]) * 12};
  }

  std::int64_t shared_bytes(const Dims& /*block*/) const override {
    return sweep_->cuts.runs() * sweep_->cuts.slabs() * 4;
  }

  void run(const Task& task) override {
    const Block indices = task.space.allocate(task.roots[0]->dtype(), task.block.count);
    task.fill(indices);
    const Grid runs(indices.shape, {sweep_->cuts.run});
    for (std::int64_t i = 0; i < runs.size(); ++i) {
      const Workspace::Scope scope(task.space);
      order(task.space, task.block.start[0] + runs.box(i).start[0], part_of(indices, runs.box(i)));
    }
  }

  void unite(Team& team) override {
    team.overlay("the runs of a gather", std::as_writable_bytes(sweep_->table()));
    sweep_->offsets.sink->unite(team);
  }

 private:
  void order(Workspace& space, std::int64_t first, const Block& run) const {
    const Cuts& cuts = sweep_->cuts;
    const IndexRange range = resolve_indices(run, sweep_->along);
    if (range.hi - range.lo <= widest_narrow_run * cuts.run) return;
    const std::span indices = span_of<std::int64_t>(run);
    const int bits = cuts.slab_bits;
    const std::span starts = sweep_->starts(first / cuts.run);
    for (const std::int64_t index : indices) ++starts[(index >> bits) + 1];
    std::inclusive_scan(starts.begin(), starts.end(), starts.begin());

    std::vector next(starts.begin(), starts.end());
    const Block ordered = space.allocate(Dtype::uint32, run.shape);
    const std::span offsets = span_of<std::uint32_t>(ordered);
    const std::int64_t mask = cuts.slab() - 1;
    for (const std::int64_t index : indices) offsets[next[index >> bits]++] = index & mask;
    sweep_->offsets.sink->write(line_box(first, run.size()), ordered, [] {});
  }

  std::shared_ptr<Sweep> sweep_;
};

class PickFromSlabsJob final : public Job {
 public:
  explicit PickFromSlabsJob(std::shared_ptr<Sweep> sweep) : sweep_(std::move(sweep)) {}

  SinkTraits constraints() const override {
    Dims slab = sweep_->cuts.item;
    slab[sweep_->cuts.axis] = sweep_->cuts.slab();
    return {.chunks = slab};
  }

  Cost block_cost(const Dims& /*domain*/, const Dims& block) const override {
    const Cuts& cuts = sweep_->cuts;
    return {.memory = double(block[cuts.axis] * cuts.item_bytes + panel * (4 + cuts.item_bytes))};
  }

  void run(const Task& task) override {
    const Cuts& cuts = sweep_->cuts;
    const std::int64_t first = task.block.start[cuts.axis] >> cuts.slab_bits;
    const std::int64_t past = (task.block.last(cuts.axis) >> cuts.slab_bits) + 1;
    const std::int64_t length = task.block.count[cuts.axis];
    std::byte* slabs = nullptr;
    for (std::int64_t slab = first; slab < past; ++slab) {
      for (std::int64_t run = 0; run < cuts.runs(); ++run) {
        const std::span starts = sweep_->starts(run);
        if (starts[slab] == starts[slab + 1]) continue;
        if (slabs == nullptr) {
          slabs = task.space.allocate(length * cuts.item_bytes);
          task.fill(cuts.items(slabs, task.roots[0]->dtype(), length));
        }
        pick(task.space, slabs + (slab - first) * cuts.slab() * cuts.item_bytes,
             run * cuts.run + starts[slab], run * cuts.run + starts[slab + 1]);
      }
    }
  }

  void unite(Team& team) override { sweep_->items.sink->unite(team); }

 private:
  static constexpr std::int64_t panel = 1 << 13;

  void pick(Workspace& space, const std::byte* slab, std::int64_t first, std::int64_t past) const {
    const std::int64_t bytes = sweep_->cuts.item_bytes;
    for (; first < past; first += panel) {
      const Workspace::Scope scope(space);
      const std::int64_t count = std::min(panel, past - first);
      const Block offsets = space.allocate(Dtype::uint32, {count});
      sweep_->offsets.source->read_run(first, count, offsets.data);
      const Block items = space.allocate(Dtype::uint8, {count * bytes});
      pick_items(slab, count, bytes, items.data,
                 [places = span_of<std::uint32_t>(offsets)](std::int64_t k) { return places[k]; });
      sweep_->items.sink->write(line_box(first * bytes, count * bytes), items, [] {});
    }
  }

  std::shared_ptr<Sweep> sweep_;
};

/// Its operands are the indices, the picked items, and for narrow runs the plain gather.
class SweptNode final : public Node {
 public:
  SweptNode(const std::vector<NodePtr>& operands, std::shared_ptr<Sweep> sweep)
      : Node(operands[2]->dtype(), operands[2]->shape(), operands), sweep_(std::move(sweep)) {}

  std::string signature() const override {
    return fmt::format("swept {}", static_cast<const void*>(sweep_.get()));
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<SweptNode>(operands, sweep_);
  }

  std::vector<Need> needs(const Box& box) const override {
    const Box all = runs_of(box);
    return {{0, all}, {1, bytes_in(all)}, {2, box}};
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    const Box one = run_at(box.start[cuts().axis] / cuts().run);
    const auto times = double(ceil_div(runs_of(box).count[0], cuts().run));
    return {{0, one, times}, {1, bytes_in(one), times}};
  }

  Cost cost(const Box& box) const override {
    Cost cost = Node::cost(box);
    cost.add({.time = double(runs_of(box).count[0]) * price::index,
              .memory = double(cuts().run * cuts().item_bytes * widest_narrow_run)});
    return cost;
  }

  Grain grain(std::span<const Grain> /*operands*/) const override {
    Grain grain(rank());
    grain.size = cuts().item;
    grain.size[cuts().axis] = cuts().run;
    return grain;
  }

  void fill(Workspace& space, const Box& box, const Block& to) const override {
    const int axis = cuts().axis;
    for (std::int64_t run = box.start[axis] / cuts().run; run <= box.last(axis) / cuts().run;
         ++run) {
      Box whole = whole_box(shape());
      whole.set(axis, run * cuts().run, run_at(run).count[0]);
      const std::optional<Overlap> shared = overlap_of(whole, box);
      if (!shared) continue;
      const Workspace::Scope scope(space);
      const Box& place = shared->in_second;
      if (sweep_->starts(run).back() == 0) {
        space.fill(operand(2), box.part(place.start, place.count), part_of(to, place));
      } else {
        copy_block(part_of(in_order(space, run), shared->in_first), part_of(to, place));
      }
    }
  }

 private:
  [[nodiscard]] const Cuts& cuts() const { return sweep_->cuts; }

  [[nodiscard]] Box run_at(std::int64_t run) const {
    return line_box(run * cuts().run, std::min(cuts().run, cuts().count - run * cuts().run));
  }

  [[nodiscard]] Box runs_of(const Box& box) const {
    return bounding_box(run_at(box.start[cuts().axis] / cuts().run),
                        run_at(box.last(cuts().axis) / cuts().run));
  }

  [[nodiscard]] Box bytes_in(const Box& runs) const {
    return line_box(runs.start[0] * cuts().item_bytes, runs.count[0] * cuts().item_bytes);
  }

  [[nodiscard]] Block in_order(Workspace& space, std::int64_t run) const {
    const Box place = run_at(run);
    const Block indices = indices_on_host(space, operand(), place);
    resolve_indices(indices, sweep_->along);
    const ConstBlock picked = space.densify(space.produce(operand(1), bytes_in(place)));
    const std::span starts = sweep_->starts(run);
    std::vector next(starts.begin(), starts.end());
    std::byte* items = space.allocate(picked.size());
    pick_items(
        picked.data, place.count[0], cuts().item_bytes, items,
        [next = next.data(), bits = cuts().slab_bits, values = span_of<std::int64_t>(indices)](
            std::int64_t k) { return next[values[k] >> bits]++; });
    return cuts().items(items, dtype(), place.count[0]);
  }

  std::shared_ptr<Sweep> sweep_;
};

}  // namespace

bool sweeping_pays(const GatherNode& node, const Box& region, const BlockLimits& limits) {
  if (node.operand(1).rank() != 1 || !node.device().is_host()) return false;
  const int axis = node.along().axis;
  const auto count = double(region.count[axis]);
  const auto extent = double(node.along().extent);
  const double item = double(product(region.count)) / count * width_of(node.dtype());
  const auto fitting = [&](double bytes) {
    return std::min(limits.memory / bytes, double(limits.elements));
  };
  // Else it fits in memory, few blocks would each read it, or an item is worth a read of its own.
  const bool is_hard = extent > 4 * fitting(item) && count > 4 * fitting(item + sorting_bytes) &&
                       item <= 256 &&
                       count * price::read_run > 4 * extent * item * price::read_byte;
  if (!is_hard) return false;
  const Cuts cuts = cuts_for(node, region, limits);
  return double(cuts.runs()) * double(cuts.slabs()) * 4 <= std::max(limits.memory, 0x1p24);
}

NodePtr swept_gather(const GatherNode& node, const Box& region, Lowering& lowering) {
  const Cuts cuts = cuts_for(node, region, lowering.limits());
  KeptStore items = lowering.make_store(Dtype::uint8, {cuts.count * cuts.item_bytes});
  const auto sweep = std::make_shared<Sweep>(
      cuts, node.along(), lowering.make_store(Dtype::uint32, {cuts.count}), std::move(items));
  const std::vector<Need> needs = node.needs(region);
  lowering.add_pass({fmt::format("order {} indices", cuts.count),
                     {node.operands()[1]},
                     needs[1].box,
                     std::make_unique<OrderRunsJob>(sweep)});
  lowering.add_pass({fmt::format("pick from {}", node.operand().shape()),
                     {node.operands()[0]},
                     needs[0].box,
                     std::make_unique<PickFromSlabsJob>(sweep)});
  const NodePtr indices = lowering.on_stores(node.operands()[1]);
  const NodePtr plain = node.with_operands({lowering.on_stores(node.operands()[0]), indices});
  return std::make_shared<SweptNode>(std::vector{graph::slice(indices, needs[1].box),
                                                 sweep->items.node, graph::slice(plain, region)},
                                     sweep);
}

}  // namespace nxa
