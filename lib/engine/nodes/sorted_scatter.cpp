#include "engine/nodes/sorted_scatter.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/fail.hpp"
#include "engine/entries.hpp"
#include "engine/overlap.hpp"
#include "team/team.hpp"

namespace nxa {

struct SortedScatter::State {
  /// A stretch of the stores, in order of `place >> group_bits`.
  struct Run {
    std::int64_t start = 0;
    std::int64_t length = 0;
    std::vector<std::int64_t> marks;  ///< The group of every `mark_step`th update.

    void carry(Cargo& cargo) { cargo(start, length, marks); }
  };

  ScatterOp op;
  IndexedAxis along;
  Box region;
  KeptStore places;
  KeptStore updates;
  std::int64_t mark_step;
  int group_bits = 8;

  std::mutex mutex;
  std::map<std::int64_t, Run> runs;  ///< By task, which is the order of duplicates.
};

namespace {

using State = SortedScatter::State;

class SortJob final : public Job {
 public:
  explicit SortJob(std::shared_ptr<State> state) : state_(std::move(state)) {}

  SinkTraits constraints() const override { return {}; }

  Cost block_cost(const Dims& /*domain*/, const Dims& block) const override {
    const auto count = static_cast<double>(product(block));
    const int width = width_of(state_->updates.node->dtype());
    // Each later block reads from each run, so fewer runs are better.
    const double later_blocks = double(product(state_->region.count)) * width / 0x1p18;
    return {.time = count * price::sorted_index + later_blocks * 2 * price::read_run,
            .memory = count * (sorting_bytes + 3 * sizeof(std::int64_t) + 2 * width)};
  }

  void run(const Task& task) override {
    Workspace& space = task.space;
    const Block indices = space.allocate(task.roots[0]->dtype(), task.block.count);
    const Block updates = space.allocate(task.roots[1]->dtype(), task.block.count);
    task.for_each_tile([&](const Box& box, const Dims& first) {
      space.fill(*task.roots[0], box, indices.part(first, box.count));
      space.fill(*task.roots[1], box, updates.part(first, box.count));
    });
    resolve_indices(indices, state_->along);
    count_within(indices, state_->region, state_->along.axis);
    const std::int64_t count = indices.size();
    auto* places = reinterpret_cast<std::int64_t*>(indices.data);
    turn_into_places(places, task.block);

    const auto entries = sorted_entries(space, {places, std::size_t(count)}, state_->group_bits);
    const Block numbers = space.allocate(Dtype::int64, {count});
    State::Run run{.start = elements_before(whole_box(task.domain.count), task.block),
                   .length = count};
    for (std::int64_t i = 0; i < count; ++i) {
      places[i] = entries[i].index;
      reinterpret_cast<std::int64_t*>(numbers.data)[i] = entries[i].number;
    }
    for (std::int64_t i = 0; i < count; i += state_->mark_step) {
      run.marks.push_back(places[i] >> state_->group_bits);
    }
    const Block sorted = space.allocate(updates.dtype, {count});
    gather_block(dense_block(updates.data, updates.dtype, {count}), 0, 0, numbers, sorted);

    const Box box = line_box(run.start, count);
    state_->places.sink->write(box, dense_block(indices.data, Dtype::int64, {count}), [] {});
    state_->updates.sink->write(box, sorted, [] {});
    const std::scoped_lock lock(state_->mutex);
    state_->runs[task.number] = std::move(run);
  }

  void unite(Team& team) override {
    team.unite("the runs of a scatter", state_->runs,
               [](auto& own, auto later) { own.merge(later); });
    state_->places.sink->unite(team);
    state_->updates.sink->unite(team);
  }

 private:
  /// From the block's indices to the numbers, in C order, of the elements that they name. All
  /// that lie outside the region get the number past its end.
  void turn_into_places(std::int64_t* indices, const Box& block) const {
    Dims strides = c_strides(state_->region.count);
    const std::int64_t pitch = std::exchange(strides[state_->along.axis], 0);
    Dims rows = block.count;
    const std::int64_t length = std::exchange(rows.back(), 1);
    const std::int64_t step = strides.back();
    const std::int64_t extent = state_->region.count[state_->along.axis];
    const std::int64_t outside = product(state_->region.count);
    for_each_index(rows, [&](const Dims& row) {
      const std::int64_t first = dot(block.start, strides) + dot(row, strides);
      for (std::int64_t i = 0; i < length; ++i) {
        const bool inside = indices[i] >= 0 && indices[i] < extent;
        indices[i] = inside ? indices[i] * pitch + first + i * step : outside;
      }
      indices += length;
    });
  }

  std::shared_ptr<State> state_;
};

/// The flattened result, from the flattened array and the two stores.
class UpdatedNode final : public Node {
 public:
  UpdatedNode(const std::vector<NodePtr>& operands, std::shared_ptr<State> state, std::int64_t runs)
      : Node(operands[0]->dtype(), operands[0]->shape(), operands),
        state_(std::move(state)),
        runs_(runs) {}

  std::string signature() const override {
    return fmt::format("updated {}", static_cast<const void*>(state_.get()));
  }

  NodePtr with_operands(std::vector<NodePtr> operands) const override {
    return std::make_shared<UpdatedNode>(operands, state_, runs_);
  }

  std::vector<Need> needs(const Box& box) const override {
    const Box all = whole_box(operand(1).shape());
    return {{0, without_gaps(box)}, {1, all}, {2, all}};
  }

  std::vector<Need> typical_needs(const Box& box) const override {
    const Box range = without_gaps(box);
    const std::int64_t run = ceil_div(operand(1).shape()[0], runs_);
    const double share = double(range.count[0]) / double(shape()[0]);
    const std::int64_t found = std::min(std::int64_t(share * double(run)) + state_->mark_step, run);
    const Box panel = line_box(0, std::min(found, panel_length));
    const double panels = double(runs_) * double(found) / double(panel.count[0]);
    return {{0, range}, {1, panel, panels}, {2, panel, panels}};
  }

  Cost cost(const Box& box) const override { return Node::cost(without_gaps(box)); }

  Grain grain(std::span<const Grain> operands) const override { return operands[0]; }

  ConstBlock produce(Workspace& space, const Box& box) const override {
    const Box range = without_gaps(box);
    const Block result = space.allocate(dtype(), range.count);
    space.fill(operand(), range, result);
    for (const auto& [task, run] : state_->runs) {
      const auto& marks = run.marks;
      const auto first = std::ranges::lower_bound(marks, range.start[0] >> state_->group_bits);
      const auto after = std::ranges::upper_bound(marks, range.last(0) >> state_->group_bits);
      std::int64_t at = std::max<std::int64_t>(first - marks.begin() - 1, 0) * state_->mark_step;
      const std::int64_t end = std::min((after - marks.begin()) * state_->mark_step, run.length);
      for (; at < end; at += panel_length) {
        const Workspace::Scope scope(space);
        const Box panel = line_box(run.start + at, std::min(panel_length, end - at));
        scatter_block(state_->op, space.produce(operand(2), panel), 0, range.start[0],
                      space.produce(operand(1), panel), result);
      }
    }
    return part_of(result, {{0}, box.count, box.step});
  }

 private:
  static constexpr std::int64_t panel_length = 1 << 12;

  static Box without_gaps(const Box& box) {
    return line_box(box.start[0], box.last(0) - box.start[0] + 1);
  }

  std::shared_ptr<State> state_;
  std::int64_t runs_;
};

}  // namespace

SortedScatter::SortedScatter(const ScatterNode& node, const Box& region, KeptStore places,
                             KeptStore updates) {
  constexpr std::int64_t most_marks = 1 << 19;
  const std::int64_t mark_step = std::max<std::int64_t>(16, places.node->shape()[0] / most_marks);
  state_.reset(
      new State{node.op(), node.along(), region, std::move(places), std::move(updates), mark_step});
}

std::unique_ptr<Job> SortedScatter::job() const { return std::make_unique<SortJob>(state_); }

NodePtr SortedScatter::result(const NodePtr& operand, std::int64_t runs) const {
  const NodePtr part = graph::slice(operand, state_->region);
  const std::vector operands{graph::move(part, Reshape{{product(state_->region.count)}}),
                             state_->places.node, state_->updates.node};
  return graph::move(std::make_shared<UpdatedNode>(operands, state_, runs),
                     Reshape{state_->region.count});
}

}  // namespace nxa
