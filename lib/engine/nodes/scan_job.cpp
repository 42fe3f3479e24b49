#include <algorithm>

#include "engine/nodes/jobs.hpp"
#include "kernels/scan.hpp"

namespace nxa {
namespace {

/// Tasks make their values and write their totals side by side, and take turns only to scan.
class ScanJob final : public Job {
 public:
  ScanJob(const ScanNode& node, const Dims& domain, std::shared_ptr<Sink> sink)
      : from_(node.operand().dtype()),
        to_(node.dtype()),
        axis_(node.axis()),
        sink_(std::move(sink)),
        constraints_(sink_->traits()),
        site_(node.site()),
        scanner_(Processor(site_).scanner(node.op(), from_)) {
    if (!constraints_.sequential) return;
    if (constraints_.chunks.empty()) constraints_.chunks = Dims::filled(domain.size(), 1);
    std::copy(domain.begin() + axis_ + 1, domain.end(), constraints_.chunks.begin() + axis_ + 1);
  }

  SinkTraits constraints() const override { return constraints_; }

  Dims task_order(int rank) const override {
    Dims order = other_axes(rank, {axis_});
    order.push_back(axis_);
    return order;
  }

  Cost block_cost(const Dims& domain, const Dims& block) const override {
    const std::int64_t elements = product(block);
    const std::int64_t totals = elements / block[axis_];
    const std::int64_t bytes =
        elements * (width_of(from_) + width_of(to_)) + totals * scan_bytes_per_total;
    Cost cost = write_cost(sink_->traits(), to_, domain, block);
    cost.add(Cost{.memory = static_cast<double>(bytes)}.at(site_));
    return cost;
  }

  Device site() const override { return site_; }

  Results results(const Dims& domain, const Dims& block) const override {
    return {static_cast<double>(product(domain)) * width_of(to_),
            static_cast<double>(Grid(domain, block).size())};
  }

  void run(const Task& task) override {
    const Block values =
        task.space.on(site_, [&] { return task.space.allocate(from_, task.block.count); });
    task.space.on(site_, [&] { task.fill(values); });
    task.deliver(*sink_, task.block, to_, [&](const Block& to) {
      task.space.write_densely(site_, to, [&](const Block& totals) {
        task.carry_turn.enter();
        if (task.block.start[axis_] == 0) scanner_->reset();
        scanner_->scan(values, axis_, totals);
        task.carry_turn.leave();
      });
    });
  }

  Dims carried_axes() const override { return {axis_}; }
  void carry(Cargo& cargo) override { dynamic_cast<HostScanner&>(*scanner_).carry(cargo); }
  Sink* ordered_sink() const override { return sink_.get(); }

 private:
  Dtype from_;
  Dtype to_;
  int axis_;
  std::shared_ptr<Sink> sink_;
  SinkTraits constraints_;
  Device site_;
  std::unique_ptr<Scanner> scanner_;
};

}  // namespace

std::unique_ptr<Job> scan_job(const ScanNode& node, const Dims& domain,
                              std::shared_ptr<Sink> sink) {
  return std::make_unique<ScanJob>(node, domain, std::move(sink));
}

}  // namespace nxa
