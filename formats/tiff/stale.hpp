// What a pipeline has made false, of the attributes that come from TIFF.
//
// Only the run that changes an array can tell, so that is judged whatever format it writes. An
// attribute that is found in a file can then be trusted. It tells of axes by their names.
#pragma once

#include <string>

#include "formats/format/losses.hpp"
#include "nxa/variable.hpp"

namespace nxa::tiff {

/// Takes that out of the `attributes` that `variable` is to be written with, and tells `losses` of
/// it under `name`.
void remove_stale(Attributes& attributes, const Variable& variable, const std::string& name,
                  Losses& losses);

}  // namespace nxa::tiff
