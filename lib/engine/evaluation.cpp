#include "engine/evaluation.hpp"

#include <algorithm>
#include <utility>

#include "engine/array_ends.hpp"
#include "engine/execute.hpp"
#include "engine/plan/planner.hpp"
#include "engine/targets/inputs.hpp"
#include "engine/targets/reporter.hpp"
#include "kernels/door.hpp"

namespace nxa {
namespace {

double size_in_bytes(const Node& node) {
  return double(product(node.shape())) * width_of(node.dtype());
}

}  // namespace

class Evaluation::Impl {
 public:
  Impl(std::vector<Target> targets, Options options)
      : targets_(std::move(targets)), options_(with_defaults(std::move(options))) {
    for (std::size_t number = 0; number < targets_.size(); ++number) {
      const NodePtr& node = targets_[number].node;
      inputs_.add(Subgraph({&node, 1}));
      double read = 0;
      for (const Inputs::Input* input : inputs_.of(number)) read += size_in_bytes(*input->leaf);
      weights_.push_back(reporter_.expect(std::max(read, size_in_bytes(*node))));
    }
  }

  void write(std::size_t number, Sink& sink) {
    reporter_.begin_target(targets_[number].name, weights_[number]);
    inputs_.open(number);
    {
      const NodePtr node =
          Subgraph({&targets_[number].node, 1})
              .rewrite([&](int /*i*/, NodePtr each) { return inputs_.bound(std::move(each)); })
              .back();
      const Door door("evaluate", arrays_read_by(Subgraph({&node, 1}).nodes()), {},
                      Door::Reach::any_device);
      run(make_plan(node, std::shared_ptr<Sink>(std::shared_ptr<void>(), &sink), options_));
    }
    inputs_.finish(number);
    reporter_.end_target();
  }

 private:
  void run(Plan plan) {
    reporter_.begin_plan(plan, 1);
    for (const std::string& warning : plan.warnings) reporter_.warn(warning);
    PassContext context{.strip_elements = options_.strip_elements,
                        .warn = [&](const std::string& message) { reporter_.warn(message); }};
    for (; !plan.passes.empty(); plan.passes.pop_front()) {
      const Pass& pass = plan.passes.front();
      context.threads_per_task = options_.threads / pass.in_flight;
      run_pass(pass, context, [&] { reporter_.task_done(pass); });
    }
  }

  std::vector<Target> targets_;
  std::vector<std::int64_t> weights_;
  Options options_;
  Reporter reporter_{options_};
  Inputs inputs_;
};

Evaluation::Evaluation(std::vector<Target> targets, Options options)
    : impl_(std::make_unique<Impl>(std::move(targets), std::move(options))) {}

Evaluation::Evaluation(Evaluation&&) noexcept = default;
Evaluation& Evaluation::operator=(Evaluation&&) noexcept = default;
Evaluation::~Evaluation() = default;

void Evaluation::write(std::size_t number, Sink& sink) { impl_->write(number, sink); }

}  // namespace nxa
