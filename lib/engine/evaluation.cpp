#include "engine/evaluation.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/bad_value.hpp"
#include "base/fail.hpp"
#include "base/lexicon.hpp"
#include "engine/array_ends.hpp"
#include "engine/execute.hpp"
#include "engine/plan/limits.hpp"
#include "engine/plan/planner.hpp"
#include "engine/shared/stores.hpp"
#include "engine/targets/batch.hpp"
#include "engine/targets/common_work.hpp"
#include "engine/targets/inputs.hpp"
#include "engine/targets/reporter.hpp"
#include "kernels/door.hpp"
#include "team/ledger.hpp"

namespace nxa {
namespace {

/// Whether the sink would take long enough over `values` to give its chunks to several threads.
bool is_slow_to_encode(const SinkTraits& sink, const Node& values) {
  return sink.compressed && values.bytes() * price::encode_byte > price::thread &&
         product(sink.chunks) < product(values.shape());
}

/// A task writes whole chunks, so a result of a few would leave most threads without one, however
/// much is read for it. The result is the last of `nodes`. The plan must not depend on how many
/// threads there are.
bool starves_threads(const SinkTraits& sink, std::span<const NodePtr> nodes,
                     const Options& options) {
  constexpr std::int64_t enough_chunks = 16;
  const Node& result = *nodes.back();
  if (sink.chunks.empty() || result.bytes() == 0) return false;
  const auto is_far_larger = [&](const NodePtr& node) {
    return node->bytes() > 4 * result.bytes();
  };
  return product(result.shape()) / product(sink.chunks) < enough_chunks &&
         result.bytes() <= double(options.memory) / 16 && std::ranges::any_of(nodes, is_far_larger);
}

/// Whether it may stand for text, whose numbers mean something else in each process.
bool may_be_text(const NodePtr& node) {
  return node->operands().empty() && node->dtype() == Dtype::int64 &&
         (node->source() || node->awaits_source());
}

/// Lets all ranks write a result to a store, as if that were a sink of their own.
class GatheringSink final : public Sink {
 public:
  GatheringSink(const SinkTraits& traits, Sink& store) : Sink(traits), store_(store) {}

  void write(const Box& box, const Block& values, const WaitForTurn& /*wait_for_turn*/) override {
    store_.write(box, values, [] {});
  }
  std::optional<Block> place_of(const Box& box) override { return store_.place_of(box); }
  void unite(Team& team) override { store_.unite(team); }

 private:
  Sink& store_;
};

[[noreturn]] void rethrow_naming(const std::string& target) try { throw; } catch (const BadValue&) {
  if (target.empty()) throw;
  rethrow_in(target);
}

}  // namespace

class Evaluation::Impl {
 public:
  Impl(std::vector<Target> targets, Options options) : options_(with_defaults(std::move(options))) {
    team_ = std::move(options_.team);
    targets_.reserve(targets.size());
    for (Target& given : targets) {
      Subgraph graph({&given.node, 1});
      inputs_.add(graph);
      double first_read = 0;
      for (const Inputs::Input* input : inputs_.of(targets_.size())) {
        if (input->users.size() == 1) first_read += input->leaf->bytes();
      }
      const std::int64_t weight = reporter_.expect(std::max(first_read, given.node->bytes()));
      const bool small = looks_small(graph, options_);
      targets_.push_back({std::move(graph), std::move(given.name), weight, small});
    }
  }

  bool shares(std::size_t number) {
    Pending& target = targets_.at(number);
    if (!team_ || target.small) return false;
    if (target.is_shared) return *target.is_shared;
    inputs_.open(number);
    compare_ledgers(*team_);
    return target.is_shared.emplace(
        !holds_text(target.graph) &&
        std::ranges::none_of(inputs_.of(number), &Inputs::Input::is_pipe) &&
        target.graph.nodes().back()->bytes() > 0);
  }

  void write(std::size_t number, Sink& sink) {
    Pending& target = targets_.at(number);
    reporter_.begin_target(target.name, target.weight);
    try {
      const bool can_take_all = target.graph.nodes().back()->bytes() <= double(options_.memory) / 8;
      options_.team = shares(number) && (sink.traits().shared || can_take_all) ? team_ : nullptr;
      make(number, sink);
      // Others may still be reading what this rank has kept.
      if (team_ && !target.small) team_->meet("the end of an array");
      inputs_.close(number, /*went_well=*/true);
    } catch (...) {
      inputs_.close(number, /*went_well=*/false);
      retire(target);
      rethrow_naming(target.name);
    }
    retire(target);
    reporter_.end_target();
  }

 private:
  struct Pending {
    Subgraph graph;
    std::string name;
    std::int64_t weight;  // In the report of progress.
    bool small;
    std::optional<bool> is_shared;
    std::map<int, NodePtr> kept;   // What stands in for its nodes, by their numbers.
    std::int64_t last_to_use = 0;  // Bytes of memory, kept for several targets.
  };

  void retire(Pending& target) {
    reserved_ -= target.last_to_use;
    target.graph = Subgraph({});
    target.kept.clear();
  }

  void make(std::size_t number, Sink& sink) {
    if (!batch_ || batch_->find(number) == nullptr) {
      inputs_.open(number);
      for (Inputs::Input* input : inputs_.of(number)) {
        if (input->is_shared_pipe()) copy_pipe(*input);
      }
      if (targets_[number].small) compute_ahead(number);
    }
    if (Batch::Member* member = batch_ ? batch_->find(number) : nullptr) {
      hand_over(*member, sink);
      return;
    }
    batch_.reset();
    if (!targets_[number].small) do_common_work(number);
    const std::vector<NodePtr> nodes = lowered(number, number);
    const Node& result = *nodes.back();
    if (!starves_threads(sink.traits(), nodes, options_)) return fill(nodes.back(), sink);
    const KeptStore store =
        (options_.team ? copied_store : memory_store)(result.dtype(), result.shape());
    plan_and_run(nodes.back(), *store.sink, /*share=*/0.99);
    fill(store.node, sink);
  }

  void fill(const NodePtr& node, Sink& sink) {
    if (!options_.team || sink.traits().shared) return plan_and_run(node, sink);
    const KeptStore store = copied_store(node->dtype(), node->shape());
    GatheringSink gathering(sink.traits(), *store.sink);
    plan_and_run(node, gathering);
    auto* values = const_cast<std::byte*>(store.source->memory());
    team_->meet("a result has reached all ranks");
    sink.write(whole_box(node->shape()), dense_block(values, node->dtype(), node->shape()), [] {});
  }

  /// Small targets from `first` on.
  void compute_ahead(std::size_t first) {
    if (!batch_) batch_.emplace(inputs_, options_);
    batch_->restart(first);
    std::size_t next = first;
    while (next < targets_.size() && targets_[next].small && batch_->offer(targets_[next].graph)) {
      ++next;
    }
    batch_->compute();
  }

  void hand_over(const Batch::Member& member, Sink& sink) {
    for (const std::string& warning : member.warnings) reporter_.warn(warning);
    if (member.failure) std::rethrow_exception(member.failure);
    const Node& result = *member.graph->nodes().back();
    if (product(result.shape()) == 0) return;
    const Box all = whole_box(result.shape());
    const Block values = dense_block(member.values, result.dtype(), result.shape());
    if (!is_slow_to_encode(sink.traits(), result)) return sink.write(all, values, [] {});
    const KeptStore store = memory_store(result.dtype(), result.shape());
    store.sink->write(all, values, [] {});
    plan_and_run(store.node, sink);
  }

  /// The nodes of target `number`, by their numbers, on the sources of target `open` and on what
  /// has been kept for it.
  std::vector<NodePtr> lowered(std::size_t number, std::size_t open,
                               EqualNodes* equal = nullptr) const {
    const Pending& target = targets_[number];
    return target.graph.rewrite([&](int i, NodePtr node) {
      const auto kept = target.kept.find(i);
      node = kept != target.kept.end() ? kept->second : inputs_.bound(std::move(node), open);
      return equal != nullptr ? equal->first_like(node) : node;
    });
  }

  void plan_and_run(const NodePtr& node, Sink& sink, double share = 1) {
    const Door door("evaluate", arrays_read_by(Subgraph({&node, 1}).nodes()), {},
                    Door::Reach::any_device);
    const std::shared_ptr<Sink> borrowed(std::shared_ptr<void>(), &sink);
    run(make_plan(node, borrowed, options_, reserved_), share,
        std::bind_front(&Reporter::warn, &reporter_));
  }

  /// `share` is as for Reporter::begin_plan.
  void run(Plan plan, double share, const std::function<void(const std::string&)>& warn) {
    reporter_.begin_plan(plan, share);
    for (const std::string& warning : plan.warnings) warn(warning);
    PassContext context{.strip_elements = options_.strip_elements, .warn = warn};
    for (; !plan.passes.empty(); plan.passes.pop_front()) {
      const Pass& pass = plan.passes.front();
      context.threads_per_task = std::max(options_.threads / pass.in_flight, 1);
      context.readers_per_task = pass.readers_per_task;
      const auto task_done = [&] {
        if (team_) team_->exchange().throw_if_stopped();
        reporter_.task_done(pass);
      };
      options_.team ? share_pass(*team_, pass, context, task_done)
                    : run_pass(pass, context, task_done);
    }
  }

  void reserve(std::int64_t bytes, std::size_t last_user) {
    reserved_ += bytes;
    targets_[last_user].last_to_use += bytes;
  }

  void copy_pipe(Inputs::Input& input) {
    const Dims positions{input.source->traits().layout.span().hi};
    const NodePtr all = graph::load(as_flat(input.source), Layout(positions));
    Keeping keeping = plan_keeping({{all, whole_box(positions)}}, options_, reserved_);
    run(std::move(keeping.plan), 0.5, std::bind_front(&Reporter::warn, &reporter_));
    input.source->finish();
    input.pipe_layout = std::make_unique<Layout>(input.source->traits().layout);
    input.source = keeping.stand_ins[0]->source();
    reserve(keeping.memory, input.users.back());
  }

  /// The target and the next large ones that read its sources, unless that was looked at before.
  std::set<std::size_t> with_companions(std::size_t number) {
    const auto can_share = [&](std::size_t user) {
      return !targets_[user].small && targets_[user].graph.nodes().back()->bytes() > 0;
    };
    std::set<std::size_t> group;
    for (Inputs::Input* input : inputs_.of(number)) {
      if (input->shared_until > number) continue;
      auto user = std::ranges::lower_bound(input->users, number);
      for (; user != input->users.end() && group.size() < most_sharing_targets; ++user) {
        if (can_share(*user)) group.insert(*user);
        input->shared_until = *user + 1;
      }
    }
    return group;
  }

  /// Keeps what the target and later ones would otherwise each read or compute.
  void do_common_work(std::size_t number) {
    const std::set<std::size_t> group = with_companions(number);
    if (group.size() < 2) return;
    EqualNodes equal;
    std::map<std::size_t, std::vector<NodePtr>> nodes;
    std::vector<NodePtr> roots;
    roots.reserve(group.size());
    for (const std::size_t member : group) {
      roots.push_back((nodes[member] = lowered(member, number, &equal)).back());
    }
    const double room = double(options_.memory) / 4 - double(reserved_);
    const std::vector<NodePart> parts = common_work(Subgraph(roots), limits_for(options_), room);
    const std::map<NodePtr, NodePtr> stand_ins = keep_quietly(parts, *group.rbegin());
    for (const auto& [member, own] : nodes) {
      for (int i = 0; i < std::ssize(own); ++i) {
        if (stand_ins.contains(own[i])) targets_[member].kept[i] = stand_ins.at(own[i]);
      }
    }
  }

  /// Returns what stands in for each part's node. After a warning or a failure it returns nothing:
  /// each target then does its own work, which shows whose that was.
  std::map<NodePtr, NodePtr> keep_quietly(const std::vector<NodePart>& parts,
                                          std::size_t last_user) {
    std::map<NodePtr, NodePtr> stand_ins;
    if (parts.empty()) return stand_ins;
    std::vector<NodePtr> roots;
    roots.reserve(parts.size());
    for (const NodePart& part : parts) roots.push_back(part.node);
    const Subgraph graph(roots);
    const std::shared_ptr<Team> of_target = options_.team;
    if (of_target && holds_text(graph)) options_.team = nullptr;
    try {
      const Door door("evaluate", arrays_read_by(graph.nodes()), {}, Door::Reach::any_device);
      Keeping keeping = plan_keeping(parts, options_, reserved_);
      run(std::move(keeping.plan), 0.9, [](const std::string& message) { fail("{}", message); });
      reserve(keeping.memory, last_user);
      for (std::size_t i = 0; i < roots.size(); ++i) stand_ins[roots[i]] = keeping.stand_ins[i];
    } catch (const Error&) {
      if (reporter_.was_interrupted()) throw;
    }
    options_.team = of_target;
    return stand_ins;
  }

  /// Collective.
  bool holds_text(const Subgraph& graph) const {
    bool found = Lexicon::is_in_use() && std::ranges::any_of(graph.nodes(), may_be_text);
    team_->unite("text", found, [](bool& own, bool later) { own = own || later; });
    return found;
  }

  Options options_;  // With the team only while that shares the work.
  std::shared_ptr<Team> team_;
  Reporter reporter_{options_};
  Inputs inputs_;
  std::vector<Pending> targets_;
  std::optional<Batch> batch_;
  std::int64_t reserved_ = 0;  // Of the budget, for what is kept for later targets.
};

Evaluation::Evaluation(std::vector<Target> targets, Options options)
    : impl_(std::make_unique<Impl>(std::move(targets), std::move(options))) {}

Evaluation::Evaluation(Evaluation&&) noexcept = default;
Evaluation& Evaluation::operator=(Evaluation&&) noexcept = default;
Evaluation::~Evaluation() = default;

bool Evaluation::shares(std::size_t number) { return impl_->shares(number); }

void Evaluation::write(std::size_t number, Sink& sink) { impl_->write(number, sink); }

}  // namespace nxa
