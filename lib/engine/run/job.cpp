#include "engine/run/job.hpp"

#include <algorithm>

#include "device/addresses.hpp"

namespace nxa {
namespace {

/// How many contiguous runs a part of this shape makes in a dense array.
double runs_within(const Dims& shape, const Dims& part) {
  int axis = shape.size() - 1;
  while (axis > 0 && part[axis] == shape[axis]) --axis;
  double runs = 1;
  for (--axis; axis >= 0; --axis) runs *= static_cast<double>(part[axis]);
  return runs;
}

class CopyJob final : public Job {
 public:
  CopyJob(Dtype dtype, std::shared_ptr<Sink> sink, std::function<void(Team&)> unite)
      : dtype_(dtype), sink_(std::move(sink)), unite_(std::move(unite)) {}

  SinkTraits constraints() const override { return sink_->traits(); }

  Cost block_cost(const Dims& domain, const Dims& block) const override {
    return write_cost(sink_->traits(), dtype_, domain, block);
  }

  void run(const Task& task) override {
    task.deliver(*sink_, task.block, dtype_, [&](const Block& to) { task.fill(to); });
  }

  Sink* ordered_sink() const override { return sink_.get(); }

  void unite(Team& team) override {
    if (unite_) unite_(team);
    sink_->unite(team);
  }

 private:
  Dtype dtype_;
  std::shared_ptr<Sink> sink_;
  std::function<void(Team&)> unite_;
};

}  // namespace

void Task::for_each_tile(const std::function<void(const Box&, const Dims&)>& visit) const {
  const Box whole = domain.part(block.start, block.count);
  const Grid tiles(block.count, tile);
  for (std::int64_t i = 0; i < tiles.size(); ++i) {
    const Workspace::Scope scope(space);
    const Box part = tiles.box(i);
    visit(whole.part(part.start, part.count), part.start);
  }
}

std::pair<bool, bool> Task::ends_along(const Dims& axes) const {
  const auto starts = [&](std::int64_t axis) { return block.start[axis] == 0; };
  const auto ends = [&](std::int64_t axis) {
    return block.last(int(axis)) + 1 == domain.count[axis];
  };
  return {std::ranges::all_of(axes, starts), std::ranges::all_of(axes, ends)};
}

void Task::fill(const Block& to) const {
  for_each_tile([&](const Box& box, const Dims& first) {
    space.fill(*roots[0], box, to.part(first, box.count));
  });
}

void Task::deliver(Sink& sink, const Box& box, Dtype dtype,
                   const std::function<void(const Block&)>& make) const {
  if (const std::optional<Block> place = sink.place_of(box)) {
    const Device site = space.context().uses_device ? device::owner_of(place->data) : Device();
    space.on(site, [&] { make(*place); });
    return;
  }
  const Block values = space.allocate(dtype, box.count);
  make(values);
  sink.write(box, values, [&] { sink_turn.enter(); });
}

double Job::tile_time(const Dims& block, const Dims& tile) const {
  return runs_within(block, tile) * price::memory_run;
}

Cost write_cost(const SinkTraits& sink, Dtype dtype, const Dims& shape, const Dims& block) {
  const auto bytes = static_cast<double>(product(block) * width_of(dtype));
  if (sink.in_memory) {
    return {.time = runs_within(shape, block) * price::memory_run,
            .memory = is_sub_byte(dtype) ? bytes : 0};
  }
  if (sink.chunks.empty()) {
    const double runs = runs_within(shape, block);
    const double scraps = std::min(bytes, runs * price::scrap_bytes);
    return {
        .time = runs * price::write_run + bytes * price::write_byte + scraps * price::scrap_byte,
        .memory = bytes};
  }
  // A chunk is gathered, filtered and compressed beside the block, and then waits for its turn.
  const auto chunk = static_cast<double>(product(sink.chunks) * width_of(dtype));
  const double per_byte = price::write_byte + (sink.compressed ? price::encode_byte : 0);
  return {.time = bytes * per_byte,
          .memory = sink.only_gathers ? bytes + chunk : 2 * bytes + 3 * chunk};
}

std::unique_ptr<Job> copy_job(Dtype dtype, std::shared_ptr<Sink> sink,
                              std::function<void(Team&)> unite) {
  return std::make_unique<CopyJob>(dtype, std::move(sink), std::move(unite));
}

}  // namespace nxa
