#pragma once

#include <memory>
#include <string>

#include "engine/source.hpp"
#include "formats/mat/variables.hpp"

namespace nxa::mat {

/// Gives it the reverse of MATLAB's `extents`, which is how its elements lie in C order.
void describe_numbers(Matrix& matrix, Dtype dtype, const Dims& extents);

/// The same for a matrix of characters, whose last axis in MATLAB spells its strings.
void describe_text(Matrix& matrix, Dims extents);

/// `name` is for messages.
[[nodiscard]] std::shared_ptr<Source> source_of(const Matrix& matrix, std::string name);

}  // namespace nxa::mat
