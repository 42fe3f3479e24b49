#include "engine/plan/survey.hpp"

#include <algorithm>
#include <utility>

#include "engine/overlap.hpp"

namespace nxa {
namespace {

constexpr std::size_t most_boxes_of_a_node = 64;

void add_demand(std::vector<Need>& demands, const Need& need) {
  const auto same = std::ranges::find_if(demands, [&](const Need& other) {
    return other.box == need.box ||
           (other.covers && other.times >= need.times && place_within(other.box, need.box));
  });
  if (same == demands.end()) {
    demands.push_back(need);
  } else {
    same->times = std::max(same->times, need.times);
    same->covers = same->covers || need.covers;
  }
}

Cost cost_of(const Node& node, const std::vector<Need>& demands) {
  Cost sum;
  Box bounds = demands[0].box;
  double times = 1;
  for (const Need& demand : demands) {
    sum.add(node.cost(demand.box).at(node.site()), demand.times);
    bounds = bounding_box(bounds, demand.box);
    times = std::max(times, demand.times);
  }
  if (sum.held_time == 0) return sum;
  // Boxes that lie close together find each other's chunks still held.
  Cost together;
  together.add(node.cost(bounds), times);
  if (together.held_time < sum.held_time && together.held_memory <= sum.held_memory) {
    sum.held_time = together.held_time;
    sum.held_memory = together.held_memory;
    sum.held_bytes_read = together.held_bytes_read;
    sum.held_requests = together.held_requests;
  }
  return sum;
}

}  // namespace

Survey::Survey(const Subgraph& graph, const Box& box, const Visitor& visit) : costs(graph.size()) {
  std::vector<std::vector<Need>> demands(graph.size());
  for (const int root : graph.roots()) add_demand(demands[root], {0, box});
  for (int i = graph.size() - 1; i >= 0; --i) {
    if (demands[i].empty()) continue;
    const Node& node = *graph.node(i);
    costs[i] = cost_of(node, demands[i]);
    total.add(costs[i]);
    if (demands[i].size() > most_boxes_of_a_node && !node.operands().empty()) {
      if (!crowded) crowded = i;
      demands[i].resize(1);
    }
    for (const Need& demand : std::exchange(demands[i], {})) {
      for (Need& need : node.typical_needs(demand.box)) {
        need.times *= demand.times;
        add_demand(demands[graph.operands(i)[need.operand]], need);
        if (visit) visit(node, need);
      }
    }
  }
}

std::vector<std::optional<Box>> regions_of(const Subgraph& graph, const Box& box) {
  return regions_of_each(graph, std::vector(graph.roots().size(), box));
}

std::vector<std::optional<Box>> regions_of_each(const Subgraph& graph, std::span<const Box> boxes) {
  std::vector<std::optional<Box>> regions(graph.size());
  const auto widen = [&](int node, const Box& box) {
    regions[node] = regions[node] ? bounding_box(*regions[node], box) : box;
  };
  for (std::size_t k = 0; k < boxes.size(); ++k) widen(graph.roots()[k], boxes[k]);
  for (int i = graph.size() - 1; i >= 0; --i) {
    if (!regions[i]) continue;
    for (const Need& need : graph.node(i)->needs(*regions[i]))
      widen(graph.operands(i)[need.operand], need.box);
  }
  return regions;
}

Box middle_of(const Box& domain, const Dims& shape) {
  Dims first = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    first[axis] = (domain.count[axis] / shape[axis] / 2) * shape[axis];
  }
  return domain.part(first, shape);
}

Grain grain_of(const Subgraph& graph, const Box& domain) {
  std::vector<Grain> grains;
  for (int i = 0; i < graph.size(); ++i) {
    std::vector<Grain> operands;
    for (const int operand : graph.operands(i)) operands.push_back(grains[operand]);
    grains.push_back(graph.node(i)->grain(operands));
  }
  Grain grain(domain.rank());
  for (int axis = 0; axis < domain.rank(); ++axis) {
    for (const int root : graph.roots()) grain.coarsen(axis, grains[root], axis);
    grain.follow(axis, grain, axis, domain.start[axis], domain.step[axis]);
  }
  return grain;
}

}  // namespace nxa
