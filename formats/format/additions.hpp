// Adding to a file replaces nothing in it, unless that is asked for.
#pragma once

#include <string_view>

#include "attributes/attributes.hpp"

namespace nxa {

/// For an array that is added to a file that has one of its name.
[[noreturn]] void refuse_existing_array(std::string_view file, std::string_view name);

/// Gives a group the `added` attributes. Those that it `held` stay, unless `overwrite`. Returns
/// false if that leaves a value out.
[[nodiscard]] bool merge_attributes(Attributes& held, const Attributes& added, bool overwrite);

}  // namespace nxa
