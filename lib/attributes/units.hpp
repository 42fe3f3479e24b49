#pragma once

#include <optional>
#include <string_view>

namespace nxa {

/// One spelling for each of the units that coordinates commonly have: "hPa" for "millibars".
/// Nothing for any other.
[[nodiscard]] std::optional<std::string_view> common_unit(std::string_view units);

}  // namespace nxa
