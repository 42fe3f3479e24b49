// The arrays that an output gets for a group: its variables, and what must go with them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/files/output.hpp"
#include "group/settling.hpp"

namespace nxa {

struct Outgoing {
  std::string name;                       ///< In the output.
  std::optional<std::string> input_name;  ///< The full name of its counterpart in the group's file.
  Variable variable;
  bool is_coordinate = false;  ///< As in ArraySpec.
};

/// The variables, with their coordinates where the format has attributes, and their scales where it
/// has names. A format without those gets the one data array. Coordinates come first.
///
/// Throws Error if the format cannot hold so many, or a coordinate disagrees with the `existing`
/// one of a file that is added to.
[[nodiscard]] std::vector<Outgoing> outgoing_arrays(const Group& group, const Output::State& output,
                                                    const Existing& existing);

}  // namespace nxa
