#include "engine/plan/planner.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "engine/lowering.hpp"
#include "engine/packed_copy.hpp"
#include "engine/plan/draft.hpp"
#include "engine/plan/limits.hpp"
#include "engine/plan/resources.hpp"
#include "engine/plan/spill_tile.hpp"
#include "engine/plan/survey.hpp"
#include "engine/plan/waste.hpp"
#include "engine/shared/stores.hpp"
#include "engine/store.hpp"

namespace nxa {
namespace {

using NodeSet = std::set<const Node*>;
using SourceSet = std::set<std::shared_ptr<Source>>;

/// Making a box recurses through the graph, so a deeper one is cut into passes.
constexpr int deepest_pass = 512;
constexpr std::size_t most_nodes_in_a_pass = 16;

NodePtr free_stand_in(const Node& node) {
  return graph::cast(graph::iota(node.shape()), node.dtype());
}

/// What may be kept in memory. Every rank would fetch all of that, so where no plan can change the
/// bits, a team keeps nothing whole and spreads it instead.
double room_to_keep(const Subgraph& graph, const Options& options) {
  const auto only_moves = [](const NodePtr& node) {
    return node->source() != nullptr || node->traits().is_view;
  };
  const bool is_shared = options.team != nullptr && options.team->size() > 1;
  return is_shared && std::ranges::all_of(graph.nodes(), only_moves) ? 0
                                                                     : double(options.memory) / 2;
}

/// One attempt at a plan, in which the sequential sources in `spooled` are first stored whole.
class Planner final : private Lowering {
 public:
  /// `boxes` are what is wanted of the graph's roots.
  Planner(const Subgraph& graph, std::span<const Box> boxes, const Options& options,
          std::int64_t reserved, const SourceSet& spooled)
      : options_(options),
        limits_(limits_for(options)),
        graph_(graph),
        room_(room_to_keep(graph, options)),
        kept_memory_(reserved) {
    const auto regions = regions_of_each(graph_, boxes);
    for (int i = 0; i < graph_.size(); ++i) {
      const Node* node = graph_.node(i).get();
      if (regions[i]) {
        regions_.emplace(node, *regions[i]);
        if (!node->declined().empty()) note_declined(*node, node->declined());
      } else {
        // It is never made, so what it would cost must not shape a pass.
        stored_.nodes[node] = free_stand_in(*node);
      }
    }
    for (const auto& source : sources_of(graph_)) {
      if (spooled.contains(source)) spool(as_flat(source));
    }
  }

  Plan write_root(const std::shared_ptr<Sink>& sink) {
    const NodePtr& result = graph_.nodes().back();
    const Box all = whole_box(result->shape());
    std::optional<PassRequest> last;
    if (result->needs_own_pass(all, limits_)) last = result->pass_into(sink, limits_);
    keep_what_needs_its_own_pass(last ? result.get() : nullptr, {});
    if (!last) last = {"write the result", {result}, all, copy_job(result->dtype(), sink)};
    add_pass(std::move(*last));
    return std::move(plan_);
  }

  Keeping keep_roots() {
    const std::int64_t before = kept_memory_;
    keep_what_needs_its_own_pass(nullptr, {graph_.roots().begin(), graph_.roots().end()});
    Keeping keeping{.plan = std::move(plan_), .memory = kept_memory_ - before};
    for (const int root : graph_.roots()) keeping.stand_ins.push_back(on_stores(graph_.node(root)));
    return keeping;
  }

  /// The sequential sources that this plan would read twice, or out of order.
  const SourceSet& unstreamable() const { return unstreamable_; }

 private:
  const BlockLimits& limits() const override { return limits_; }

  NodePtr on_stores(const NodePtr& node) const override {
    return make_draft({&node, 1}, stored_, /*fuse_chains=*/false).roots[0];
  }

  void note_declined(const Node& node, std::string_view what) override {
    std::string text = fmt::format("{} declines {}", node.device().id(), what);
    if (std::ranges::count(plan_.declined, text) == 0) plan_.declined.push_back(std::move(text));
  }

  /// From the bottom up. Nodes with equally many such passes below them are independent, so
  /// those among them with the same key share a pass.
  void keep_what_needs_its_own_pass(const Node* exempt, const std::set<int>& forced) {
    std::vector<int> level(graph_.size());
    std::vector<int> depth(graph_.size());
    std::map<std::pair<int, std::string>, std::vector<NodePtr>> groups;
    for (int i = 0; i < graph_.size(); ++i) {
      const NodePtr& node = graph_.node(i);
      for (const int operand : graph_.operands(i)) {
        level[i] = std::max(level[i], level[operand]);
        depth[i] = std::max(depth[i], depth[operand] + 1);
      }
      if (!regions_.contains(node.get()) || node.get() == exempt) continue;
      const Box& region = regions_.at(node.get());
      const bool wanted = forced.contains(i) || depth[i] >= deepest_pass;
      if (!wanted && !node->needs_own_pass(region, limits_)) continue;
      const std::string key = node->pass_key(region);
      groups[{++level[i], key.empty() ? std::to_string(i) : key}].push_back(node);
      depth[i] = 0;
    }
    for (const auto& [key, nodes] : groups) {
      for (std::size_t at = 0; at < nodes.size(); at += most_nodes_in_a_pass) {
        keep(std::span(nodes).subspan(at, std::min(most_nodes_in_a_pass, nodes.size() - at)));
      }
    }
  }

  /// Adds the passes that store the needed part of one node, or of several with the same key.
  /// `wanted` is the shape in which a later pass would like to read it.
  void keep(std::span<const NodePtr> nodes, const std::optional<Dims>& wanted = {}) {
    const Box& region = regions_.at(nodes[0].get());
    std::vector<NodePtr> parts;
    if (!stored_.nodes.contains(nodes[0].get())) parts = nodes[0]->lower(nodes, region, *this);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const NodePtr part = parts.empty() ? copy_to_store(nodes[i], region, wanted) : parts[i];
      stored_.nodes[nodes[i].get()] = graph::region(nodes[i]->shape(), region, part);
    }
  }

  NodePtr copy_to_store(const NodePtr& node, const Box& region, const std::optional<Dims>& wanted) {
    const KeptStore store =
        wanted ? store_for_boxes(node, region, *wanted) : make_store(node->dtype(), region.count);
    add_pass({fmt::format("keep {} {}", node->dtype(), region.count),
              {node},
              region,
              copy_job(node->dtype(), store.sink)},
             {node.get()});
    return store.node;
  }

  KeptStore store_for_boxes(const NodePtr& node, const Box& region, const Dims& wanted) {
    const Dtype dtype = node->dtype();
    if (fits_in_memory(double(product(region.count)) * width_of(dtype)))
      return make_store(dtype, region.count);
    const Draft draft = make_draft({&node, 1}, stored_, options_.fuse);
    const Dims tile = spill_tile(draft, region, wanted, options_);
    const std::optional<Piecing> cuts = spill_pieces(draft, region, wanted, tile, options_);
    if (!cuts) return make_store(dtype, region.count, tile);
    return pieced_store(make_store(dtype, {product(region.count)}), region.count, *cuts);
  }

  void spool(const std::shared_ptr<FlatSource>& source) {
    const SourceTraits& traits = source->traits();
    const Dims positions{traits.layout.span().hi};
    const KeptStore store = make_store(traits.dtype, positions);
    add_pass({fmt::format("keep {}, which cannot seek", traits.name),
              {graph::load(source, Layout(positions))},
              whole_box(positions),
              copy_job(traits.dtype, store.sink)});
    stored_.sources[source.get()] = store.source;
  }

  double room() const override { return room_ - double(kept_memory_); }
  bool fits_in_memory(double bytes) const { return bytes <= room(); }

  KeptStore make_store(Dtype dtype, const Dims& shape) override {
    return make_store(dtype, shape, {});
  }

  /// In memory while half the budget lasts; else in a file, in tiles if they are given.
  KeptStore make_store(Dtype dtype, const Dims& shape, const Dims& tile) {
    if (fits_in_memory(double(product(shape)) * width_of(dtype))) {
      KeptStore store = (options_.team ? copied_store : memory_store)(dtype, shape);
      kept_memory_ += store.bytes;
      return store;
    }
    KeptStore store = options_.team  ? spread(dtype, shape, tile)
                      : tile.empty() ? spill_store(dtype, shape)
                                     : tiled_spill_store(dtype, shape, tile);
    plan_.spill_bytes = std::min(plan_.spill_bytes + store.bytes, std::int64_t{1} << 62);
    return store;
  }

  /// Its memory only costs tasks in flight, since the plan must stay that of one process.
  KeptStore spread(Dtype dtype, const Dims& shape, const Dims& tile) {
    const double share = double(product(shape)) * width_of(dtype) / options_.team->size();
    const auto memory =
        std::int64_t(std::min(1.5 * share, double(options_.memory) / 4 - double(spread_memory_)));
    spread_memory_ += memory;
    return spread_store(dtype, shape, tile, memory);
  }

  /// A pass as it would run now, and the node of its draft that it would pay most to keep first.
  struct Trial {
    Draft draft;
    Blocking blocking;
    std::optional<int> wasteful;
  };

  Trial try_pass(const std::vector<NodePtr>& roots, const Box& domain, const Job& job,
                 const NodeSet& not_to_keep) const {
    Draft draft = make_draft(roots, stored_, options_.fuse);
    Blocking blocking = blocking_within(draft.graph, domain, job, options_);
    const auto bytes_to_keep = [&](int i) -> std::optional<double> {
      if (draft.graph.node(i)->traits().transfers) return std::nullopt;  // Stores are on the host.
      const Node* origin = draft.origins[i].get();
      const Source* source = draft.graph.node(i)->source().get();
      const bool in_memory = source != nullptr && source->traits().in_memory;
      if (in_memory || !regions_.contains(origin) || not_to_keep.contains(origin)) return {};
      const double bytes = double(product(regions_.at(origin).count)) * width_of(origin->dtype());
      if (!fits_in_memory(bytes) && is_file_read_by_index(draft.graph, i)) return {};
      return bytes;
    };
    auto wasteful = node_worth_keeping(draft.graph, domain, blocking, room(), bytes_to_keep);
    if (!wasteful && idles_in_a_product(draft.graph, domain, blocking)) {
      // The blocks may be so few only because each would repeat work.
      const double memory = limits_with_chunks(draft.graph, options_).memory;
      const Blocking finer =
          choose_blocking(draft.graph, domain, job, {memory, product(domain.count) / 16});
      wasteful = node_worth_keeping(draft.graph, domain, finer, room(), bytes_to_keep);
    }
    return {std::move(draft), std::move(blocking), wasteful};
  }

  /// Where the trial's waste starts. If the node's own pass would waste time too, then keeping what
  /// lies below it may be enough for both.
  int source_of_waste(const Trial& trial, NodeSet not_to_keep) const {
    const std::vector<NodePtr>& origins = trial.draft.origins;
    int chosen = *trial.wasteful;
    while (!trial.blocking.crowded && !trial.blocking.overflows) {
      const NodePtr& node = origins[chosen];
      const Box& region = regions_.at(node.get());
      not_to_keep.insert(node.get());
      const auto job = copy_job(node->dtype(), memory_store(node->dtype(), region.count).sink);
      const Trial own = try_pass({node}, region, *job, not_to_keep);
      if (!own.wasteful) break;
      const auto lower = std::ranges::find(origins, own.draft.origins[*own.wasteful]);
      if (lower == origins.end()) break;
      chosen = static_cast<int>(lower - origins.begin());
    }
    return chosen;
  }

  /// The block that the pass would like if the node cost nothing. It has room to spare, since it
  /// may straddle the spill's tiles.
  Dims block_once_kept(const Node& node, const PassRequest& pass) const {
    Stored stored = stored_;
    stored.nodes[&node] = free_stand_in(node);
    const Draft rest = make_draft(pass.roots, stored, options_.fuse);
    const auto chunk = double(largest_chunk_bytes(rest.graph));
    const BlockLimits modest{limits_.memory / 4 + chunk, limits_.elements};
    return largest_block(chunk > 0 ? &rest.graph : nullptr, pass.domain, *pass.job, modest);
  }

  std::int64_t add_pass(PassRequest request) override { return add_pass(std::move(request), {}); }

  /// Adds the pass, after those that keep whatever it would otherwise waste time on, other than
  /// the nodes in `tried`.
  std::int64_t add_pass(PassRequest request, NodeSet tried) {
    auto& [purpose, roots, domain, job] = request;
    Trial trial = try_pass(roots, domain, *job, tried);
    for (; trial.wasteful; trial = try_pass(roots, domain, *job, tried)) {
      const int chosen = source_of_waste(trial, tried);
      const NodePtr& node = trial.draft.origins[chosen];
      const Box block = middle_of(domain, block_once_kept(*node, request));
      const std::optional<Box> wanted = regions_of(trial.draft.graph, block)[chosen];
      tried.insert(node.get());
      keep({&node, 1}, wanted ? std::optional(wanted->count) : std::nullopt);
    }
    const Blocking& blocking = trial.blocking;
    const Grid grid(domain.count, blocking.block, blocking.phase, job->task_order(domain.rank()));
    finish_pass({std::move(purpose), trial.draft.roots, domain, blocking.block, blocking.tile, grid,
                 std::move(job)},
                trial.draft.graph, blocking);
    return grid.size();
  }

  void finish_pass(Pass pass, const Subgraph& graph, const Blocking& blocking) {
    for (const auto& source : sources_of(graph)) {
      const SourceTraits& traits = source->traits();
      if (chunk_bytes(traits) > options_.memory) {
        plan_.warnings.push_back(
            fmt::format("{}: a chunk of {} must be decoded whole, past the memory budget of {}",
                        traits.name, size_text(chunk_bytes(traits)), size_text(options_.memory)));
      }
      if (!traits.sequential) continue;
      auto spans = stream_spans(pass, graph, *source, 2 * limits_.memory);
      if (spans && streamed_.insert(source).second) {
        pass.streams.push_back({as_flat(source), std::move(*spans)});
      } else {
        unstreamable_.insert(source);
      }
    }
    const std::int64_t taken = kept_memory_ + spread_memory_ + pass.job->shared_bytes(pass.block);
    grant_memory(pass, graph, blocking, options_.threads, options_.memory - taken);
    plan_.peak_memory = std::max(plan_.peak_memory, taken + pass.memory);
    plan_.passes.push_back(std::move(pass));
  }

  const Options& options_;
  BlockLimits limits_;
  const Subgraph& graph_;
  std::unordered_map<const Node*, Box> regions_;  // What the roots need of each node.
  Stored stored_;
  double room_;
  std::int64_t kept_memory_;
  std::int64_t spread_memory_ = 0;
  SourceSet streamed_;
  SourceSet unstreamable_;
  Plan plan_;
};

/// What `finish` makes of the first planner that can stream all that it has not spooled.
template <class Finish>
auto plan_with(const std::vector<NodePtr>& roots, const std::vector<Box>& boxes,
               const Options& given, std::int64_t reserved, Finish finish) {
  const Subgraph graph(roots);
  const Options options = within_devices(given, graph);
  SourceSet spooled;
  while (true) {
    Planner planner(graph, boxes, options, reserved, spooled);
    auto planned = finish(planner);
    if (planner.unstreamable().empty()) return planned;
    spooled.insert(planner.unstreamable().begin(), planner.unstreamable().end());
  }
}

}  // namespace

Plan make_plan(const NodePtr& result, const std::shared_ptr<Sink>& sink, const Options& options,
               std::int64_t reserved) {
  if (product(result->shape()) == 0) return {};
  if (const auto copy = options.team ? std::nullopt : as_packed_copy(result, sink)) {
    return make_plan(copy->bytes, copy->sink, options, reserved);
  }
  return plan_with({share_equal_nodes(result)}, {whole_box(result->shape())}, options, reserved,
                   [&](Planner& planner) { return planner.write_root(sink); });
}

Keeping plan_keeping(const std::vector<NodePart>& parts, const Options& options,
                     std::int64_t reserved) {
  std::vector<NodePtr> roots;
  std::vector<Box> boxes;
  for (const NodePart& part : parts) {
    roots.push_back(part.node);
    boxes.push_back(part.region);
  }
  return plan_with(roots, boxes, options, reserved,
                   [](Planner& planner) { return planner.keep_roots(); });
}

}  // namespace nxa
