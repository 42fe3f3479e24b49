// OME-Zarr 0.4 is defined only for version 2 of Zarr, and 0.5 is the same for version 3.
#pragma once

#include <string>

#include "attributes/attributes.hpp"

namespace nxa::zarr {

/// Moves the OME attributes of the group `name` into the attribute "ome", with the one version.
void upgrade_ome(Attributes& attributes, const std::string& name);

/// The reverse, for version 0.5.
void downgrade_ome(Attributes& attributes);

}  // namespace nxa::zarr
