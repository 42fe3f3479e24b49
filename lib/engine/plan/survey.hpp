// Following a box of a graph's roots down to every node, without computing anything.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/subgraph.hpp"

namespace nxa {

/// What making one typical box of the roots costs.
struct Survey {
  /// Shows `visit` each node's needs, with their `times` counted for the whole of `box`.
  using Visitor = std::function<void(const Node&, const Need&)>;
  Survey(const Subgraph& graph, const Box& box, const Visitor& visit = nullptr);

  std::vector<Cost> costs;  ///< Of each node, apart from its operands.
  Cost total;

  /// The highest node that is asked for so many boxes that the survey went no further with them.
  std::optional<int> crowded;
};

/// For each node, the smallest box that holds all that `box` of the roots needs of it, if any.
[[nodiscard]] std::vector<std::optional<Box>> regions_of(const Subgraph& graph, const Box& box);

/// The same, with a box of its own for each root.
[[nodiscard]] std::vector<std::optional<Box>> regions_of_each(const Subgraph& graph,
                                                              std::span<const Box> boxes);

/// A part at an edge might lie in padding, and so need nothing of the input.
[[nodiscard]] Box middle_of(const Box& domain, const Dims& shape);

/// The grain of the roots, counted within `domain`.
[[nodiscard]] Grain grain_of(const Subgraph& graph, const Box& domain);

}  // namespace nxa
