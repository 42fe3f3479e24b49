// Giving the copies of datasets the dimension scales that their originals have.
#pragma once

#include <span>

#include "formats/hdf5/copy_plan.hpp"
#include "formats/hdf5/destination.hpp"
#include "formats/hdf5/dimensions.hpp"

namespace nxa::hdf5 {

/// Whether the copy of a scale still has the coordinates of its first axis.
[[nodiscard]] bool stays_scale(const Step& step);

/// Attaches the axes that the steps kept to the copies of their scales, and the others to those of
/// their names. NetCDF needs a dimension for every axis, so there a scale that was not copied
/// becomes a placeholder.
void relink_scales(const Original& original, const Object& root, std::span<const Step> steps,
                   const Target& target, Dimensions& dimensions);

}  // namespace nxa::hdf5
