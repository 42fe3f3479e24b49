#include "engine/shared/directory.hpp"

#include <algorithm>
#include <utility>

#include "array/axes.hpp"

namespace nxa {
namespace {

void sort_cuts(std::vector<std::int64_t>& cuts) {
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
}

}  // namespace

Directory::Directory(Team& team, Dims shape, std::span<const Box> own)
    : shape_(std::move(shape)), cuts_(shape_.size()) {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    cuts_[axis] = {shape_[axis]};
    for (const Box& box : own) cuts_[axis].push_back(box.start[axis]);
    sort_cuts(cuts_[axis]);
  }
  team.unite("the edges of a kept result's boxes", cuts_, [](auto& all, const auto& later) {
    for (std::size_t axis = 0; axis < all.size(); ++axis) {
      all[axis].insert(all[axis].end(), later[axis].begin(), later[axis].end());
      sort_cuts(all[axis]);
    }
  });

  Dims cells;
  for (const std::vector<std::int64_t>& cuts : cuts_) cells.push_back(std::ssize(cuts) - 1);
  cell_strides_ = c_strides(cells);
  holders_.resize(product(cells));
  for (std::int32_t number = 0; number < std::ssize(own); ++number) {
    Dims first = cells;
    Dims count = cells;
    for (int axis = 0; axis < cells.size(); ++axis) {
      first[axis] = cell_of(axis, own[number].start[axis]);
      count[axis] = cell_of(axis, own[number].last(axis)) + 1 - first[axis];
    }
    for_each_index(count, [&](const Dims& index) {
      holders_[dot(first, cell_strides_) + dot(index, cell_strides_)] = {team.rank(), number};
    });
  }
  team.overlay("the holders of a kept result's boxes", std::as_writable_bytes(std::span(holders_)));
}

std::int64_t Directory::cell_of(int axis, std::int64_t index) const {
  return std::ranges::upper_bound(cuts_[axis], index) - cuts_[axis].begin() - 1;
}

Directory::Stretch Directory::at(std::int64_t position) const {
  const Dims index = unravel(position, shape_);
  std::int64_t number = 0;
  std::int64_t length = 1;
  std::int64_t inner = 1;  // The elements of the later axes, as long as none of those is cut.
  for (int axis = shape_.size() - 1; axis >= 0; --axis) {
    const std::int64_t cell = cell_of(axis, index[axis]);
    number += cell * cell_strides_[axis];
    length += (cuts_[axis][cell + 1] - index[axis] - 1) * inner;
    inner = cuts_[axis].size() == 2 ? inner * shape_[axis] : 0;
  }
  return {holders_[number].rank, holders_[number].box, length};
}

}  // namespace nxa
