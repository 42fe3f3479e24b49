// Giving the copies of datasets the dimension scales that their originals have.
#pragma once

#include <span>

#include "formats/hdf5/copy_plan.hpp"
#include "formats/hdf5/destination.hpp"

namespace nxa::hdf5 {

/// Whether the copy of a scale still has the coordinates of its first axis.
[[nodiscard]] bool stays_scale(const Step& step);

/// Attaches the axes that the steps kept to the copies of their scales. NetCDF needs a dimension
/// for every axis, so there a scale that was not copied becomes a placeholder, and an axis that
/// moved, or whose scale did, gets a new one.
void relink_scales(const Original& original, const Object& root, std::span<const Step> steps,
                   const Target& target);

}  // namespace nxa::hdf5
