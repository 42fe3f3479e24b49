// The labels of arrays that meet in one operation.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ops/labels.hpp"

namespace nxa::ops {

/// If all their axes are named: the operands, arranged so that axes of one name are in one place.
/// Else as they are. Throws Error where names and positions give two different readings.
[[nodiscard]] std::vector<Expr> aligned(std::string_view operation, std::vector<Expr> operands);

/// Of operands that broadcast to `shape` by position. The first to label an axis wins. Throws Error
/// if two give it different names, or coordinates of different inputs disagree, which it reads.
[[nodiscard]] LabelsPtr met_labels(std::span<const Expr> operands, const Dims& shape);

/// Of arrays that follow each other along `axis`. Throws likewise.
[[nodiscard]] LabelsPtr joined_labels(std::span<const Expr> arrays, int axis);

/// Null if there is none that is called as `like` is.
[[nodiscard]] const Coordinate* find_coordinate(const LabelsPtr& labels, const Coordinate& like);

}  // namespace nxa::ops
