#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nxa::pipeline {

/// What users may have meant by a name that is neither an operation nor `known`: "; did you mean
/// 'abs'?", or "". A name that another library has is never taken for a slip of the keys.
[[nodiscard]] std::string hint_for(std::string_view name, std::vector<std::string_view> known);

}  // namespace nxa::pipeline
