#include "engine/plan/draft.hpp"

#include "engine/device/placement.hpp"
#include "engine/plan/fusion.hpp"

namespace nxa {
namespace {

/// The draft in which node `i` has become `changed[i]`, which may be null unless it is a root.
Draft redraft(const Draft& draft, const std::vector<NodePtr>& changed) {
  std::vector<NodePtr> roots;
  for (const int root : draft.graph.roots()) roots.push_back(changed[root]);
  std::unordered_map<const Node*, NodePtr> origin_of;
  for (int i = 0; i < draft.graph.size(); ++i) origin_of[changed[i].get()] = draft.origins[i];
  Draft next{roots, Subgraph(roots)};
  for (const NodePtr& node : next.graph.nodes()) next.origins.push_back(origin_of[node.get()]);
  return next;
}

}  // namespace

Draft make_draft(std::span<const NodePtr> originals, const Stored& stored, bool fuse_chains) {
  Draft draft{
      .graph = Subgraph(originals, [&](const Node& node) { return stored.nodes.contains(&node); })};
  draft.origins = draft.graph.nodes();
  const auto substitute = [&](int i, const NodePtr& node) -> NodePtr {
    if (const auto kept = stored.nodes.find(draft.origins[i].get()); kept != stored.nodes.end()) {
      return graph::to(kept->second, draft.origins[i]->device());
    }
    const auto spooled = stored.sources.find(node->source().get());
    return spooled == stored.sources.end() ? node
                                           : graph::load(spooled->second, *node->positions());
  };
  draft = redraft(draft, draft.graph.rewrite(substitute));
  return fuse_chains ? redraft(draft, fuse(draft.graph)) : draft;
}

}  // namespace nxa
