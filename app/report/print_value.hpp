#pragma once

#include "nxa/group.hpp"
#include "nxa/options.hpp"

namespace nxa::app {

/// As print_array. Of a group, each data array stands under its name, and the small ones are
/// computed together.
void print_value(const Value& value, bool full, const Options& options);

}  // namespace nxa::app
