// A group as one output will hold it.
#pragma once

#include <vector>

#include "engine/graph.hpp"
#include "formats/files/output.hpp"

namespace nxa {

struct FileDraft {
  Outline outline;
  std::vector<NodePtr> elements;    ///< For each of its arrays.
  std::vector<std::string> labels;  ///< Likewise, for messages; "" for an array by itself.
};

/// From metadata alone. The group must outlive it. Throws Error if an option applies to nothing,
/// or the format cannot hold so many arrays.
[[nodiscard]] FileDraft draft_of(const Group& group, const Output::State& output, Losses& losses,
                                 const Warn& warn);

/// For one array, of which the output takes what it can hold.
[[nodiscard]] FileDraft draft_of(const Variable& variable, const Output::State& output,
                                 const Warn& warn);

}  // namespace nxa
