#include "engine/targets/common_work.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "engine/plan/survey.hpp"

namespace nxa {
namespace {

/// For each node, a bit for each root that it lies below.
std::vector<std::uint64_t> roots_above(const Subgraph& graph) {
  std::vector<std::uint64_t> above(graph.size());
  for (std::size_t k = 0; k < graph.roots().size(); ++k) {
    above[graph.roots()[k]] |= std::uint64_t{1} << k;
  }
  for (int i = graph.size() - 1; i >= 0; --i) {
    for (const int operand : graph.operands(i)) above[operand] |= above[i];
  }
  return above;
}

bool is_out_of_reach(const Node& node) {
  return node.awaits_source() || (node.source() && node.source()->traits().sequential);
}

}  // namespace

std::vector<NodePart> common_work(const Subgraph& graph, const BlockLimits& limits, double room) {
  std::vector<Box> wholes;
  for (const int root : graph.roots()) wholes.push_back(whole_box(graph.node(root)->shape()));
  const auto regions = regions_of_each(graph, wholes);
  const std::vector<std::uint64_t> above = roots_above(graph);

  struct Group {
    std::vector<NodePart> parts;
    std::uint64_t users = 0;
    double bytes = 0;
  };
  std::map<std::pair<int, std::string>, Group> groups;
  std::vector<int> level(graph.size());
  std::vector<bool> blocked(graph.size());
  for (int i = 0; i < graph.size(); ++i) {
    const NodePtr& node = graph.node(i);
    blocked[i] = is_out_of_reach(*node);
    for (const int operand : graph.operands(i)) {
      level[i] = std::max(level[i], level[operand]);
      blocked[i] = blocked[i] || blocked[operand];
    }
    if (blocked[i] || !regions[i]) continue;
    const std::string key = node->pass_key(*regions[i]);
    if (key.empty() && !node->needs_own_pass(*regions[i], limits)) continue;
    Group& group = groups[{++level[i], key.empty() ? std::to_string(i) : key}];
    group.parts.push_back({node, *regions[i]});
    group.users |= above[i];
    group.bytes += double(product(regions[i]->count)) * width_of(node->dtype());
  }

  std::vector<NodePart> chosen;
  for (const auto& [key, group] : groups) {
    if (std::popcount(group.users) < 2 || group.bytes > room) continue;
    room -= group.bytes;
    chosen.insert(chosen.end(), group.parts.begin(), group.parts.end());
  }
  return chosen;
}

}  // namespace nxa
