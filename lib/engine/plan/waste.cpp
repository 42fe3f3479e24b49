#include "engine/plan/waste.hpp"

#include <algorithm>

#include "engine/plan/survey.hpp"

namespace nxa {

std::optional<int> node_worth_keeping(
    const Subgraph& graph, const Box& domain, const Blocking& blocking, double room,
    const std::function<std::optional<double>(int)>& bytes_to_keep) {
  if (blocking.crowded && bytes_to_keep(*blocking.crowded)) return blocking.crowded;
  if (blocking.overflows) {
    for (int i = graph.size() - 1; i >= 0; --i) {
      if (graph.node(i)->traits().takes_axes_whole && bytes_to_keep(i)) return i;
    }
  }

  const double total = blocking.total().time;
  const std::vector<std::optional<Box>> regions = regions_of(graph, domain);

  // With all below it: each node's time in this pass, and its time if it were made in one piece.
  std::vector<double> actual(graph.size());
  std::vector<double> ideal(graph.size());
  std::optional<int> best;
  double best_gain = total / 10;
  for (int i = 0; i < graph.size(); ++i) {
    if (!regions[i]) continue;
    const Cost once = graph.node(i)->cost(*regions[i]).at(graph.node(i)->site());
    actual[i] = blocking.costs[i].time;
    ideal[i] = once.time + once.held_time;
    for (const int operand : graph.operands(i)) {
      actual[i] += actual[operand] / graph.uses(operand);
      ideal[i] += ideal[operand] / graph.uses(operand);
    }
    // In a pass of its own, a product would still go over its operands many times.
    if (graph.node(i)->traits().revisits_operands)
      ideal[i] = actual[i] * once.time / blocking.costs[i].time;
    const std::optional<double> bytes = bytes_to_keep(i);
    if (!bytes) continue;
    // A file that is read over and over, as by a matrix product, is better held in memory.
    // A broadcast of one is not, since it would be held at its full size.
    const double read_once = once.bytes_read + once.held_bytes_read;
    const bool reread = blocking.costs[i].bytes_read > 3 * std::max(read_once, *bytes);
    if (reread && *bytes <= room && actual[i] - ideal[i] > total / 50 + 10 * price::task) return i;
    // Keeping takes memory or disk that streaming does not, so it must win clearly.
    const double keeping = 10 * price::task + 2 * *bytes * price::spill_byte;
    const double gain = actual[i] - 1.25 * ideal[i] - keeping;
    if (gain > best_gain * 1.05) {
      best = i;
      best_gain = gain;
    }
  }
  return best;
}

bool is_file_read_by_index(const Subgraph& graph, int node) {
  const Node* load = graph.node(node).get();
  if (load->positions() == nullptr || load->source()->traits().compressed) return false;
  return std::ranges::any_of(graph.nodes(), [&](const NodePtr& user) {
    return user->traits().indexes_operand && &user->operand() == load;
  });
}

bool idles_in_a_product(const Subgraph& graph, const Box& domain, const Blocking& blocking) {
  if (product(domain.count) < 1 << 16 || product(domain.count) > 4 * product(blocking.block)) {
    return false;
  }
  return std::ranges::any_of(graph.nodes(),
                             [](const NodePtr& node) { return node->traits().revisits_operands; });
}

}  // namespace nxa
