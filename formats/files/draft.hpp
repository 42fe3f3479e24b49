// A group as one output will hold it.
#pragma once

#include <vector>

#include "engine/graph.hpp"
#include "formats/files/output.hpp"
#include "group/settling.hpp"

namespace nxa {

struct FileDraft {
  Outline outline;
  std::vector<NodePtr> elements;    ///< For each of its arrays.
  std::vector<std::string> labels;  ///< Likewise, for messages; "" for an array by itself.
};

/// From metadata and coordinates alone. The group must outlive it. `existing` looks into a file
/// that is added to. Throws as outgoing_arrays(), or if an option applies to nothing.
[[nodiscard]] FileDraft draft_of(const Group& group, const Output::State& output,
                                 const Existing& existing, Losses& losses);

/// For one array, of which the output takes what it can hold.
[[nodiscard]] FileDraft draft_of(const Variable& variable, const Output::State& output,
                                 const Existing& existing, Losses& losses);

}  // namespace nxa
