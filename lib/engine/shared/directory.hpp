#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/box.hpp"
#include "team/team.hpp"

namespace nxa {

/// Which rank has which element of an array that a team has written in boxes. The edges of all the
/// boxes cut it into cells, of which there are about as many as boxes.
class Directory {
 public:
  /// Collective. The boxes of all ranks cover `shape` once.
  Directory(Team& team, Dims shape, std::span<const Box> own);

  struct Stretch {
    int rank = 0;
    std::int64_t box = 0;     ///< Among that rank's.
    std::int64_t length = 0;  ///< Of the elements that follow in both the array and the box.
  };

  /// From the element at `position` in C order on.
  [[nodiscard]] Stretch at(std::int64_t position) const;

 private:
  struct Holder {
    std::int32_t rank = 0;
    std::int32_t box = 0;
  };

  [[nodiscard]] std::int64_t cell_of(int axis, std::int64_t index) const;

  Dims shape_;
  std::vector<std::vector<std::int64_t>> cuts_;  // Along each axis, with 0 and the end.
  Dims cell_strides_;
  std::vector<Holder> holders_;
};

}  // namespace nxa
