// What `nxa explain` prints.
#pragma once

#include <vector>

#include "nxa/plan.hpp"
#include "pipeline/trace.hpp"

namespace nxa::app {

/// The first stage is the input's, if `has_input`. `counted` is as in a Trace.
void print_explanation(const std::vector<pipeline::Stage>& stages, bool has_input,
                       const std::vector<std::string>& counted, const PlanSummary& plan);

void print_explanation_as_json(const std::vector<pipeline::Stage>& stages,
                               const std::vector<std::string>& counted, const PlanSummary& plan);

}  // namespace nxa::app
