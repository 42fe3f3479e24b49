#pragma once

#include "nxa/expr.hpp"
#include "nxa/options.hpp"

namespace nxa::app {

/// Evaluates and prints `array`, in bounded memory. Unless `full`, the middle of a large array is
/// elided, and is neither read nor computed.
void print_array(const Expr& array, bool full, const Options& options);

}  // namespace nxa::app
