#pragma once

#include <functional>
#include <string>

#include "engine/source.hpp"
#include "nxa/options.hpp"

namespace nxa {

/// Reads every stored element of `source` once, on all threads, and finishes it. Goes on after a
/// damaged chunk, and tells `report` of each in their order. Nothing after damage in a stream can
/// be trusted, so that throws Damage. `options` are as from with_defaults().
void verify_source(Source& source, const Options& options,
                   const std::function<void(const std::string& damage)>& report);

}  // namespace nxa
