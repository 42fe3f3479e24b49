// Filling one of rank 0's sinks with a team's work.
#pragma once

#include "engine/evaluation.hpp"
#include "formats/format/format.hpp"

namespace nxa {

/// Collective. `sink` is one of that format's on rank 0, and null on the others.
void fill_as_team(Team& team, Evaluation& evaluation, std::size_t target, const Format& format,
                  Sink* sink);

}  // namespace nxa
