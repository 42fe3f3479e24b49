#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nxa/dims.hpp"

namespace nxa::app {

/// Prints the texts of an array's elements as NumPy lays them out, in bounded memory.
///
/// Elements are right-aligned to the widest of the first few thousand; a wider one that comes later
/// widens those from it on. A list that fits on one line is not padded.
class Grid {
 public:
  /// The indices that are shown at each end of an elided axis.
  static constexpr std::int64_t edge = 3;

  /// Of each of `elided_axes`, only the two edges will come.
  explicit Grid(Dims shape, const Dims& elided_axes = {});

  /// Takes the next element in C order.
  void add(std::string_view element);

  /// Prints what is left, after the last element.
  void finish();

 private:
  void print_held();
  void place(std::string_view element);
  void separate(int axis, std::size_t next_width);
  [[nodiscard]] bool fits_one_line() const;

  Dims shape_;  ///< Of what is shown.
  Dims elided_axes_;
  Dims index_;
  std::size_t line_width_;
  std::size_t element_width_ = 0;
  bool padded_ = true;
  bool holding_ = true;
  std::vector<std::string> held_;
  std::string line_;
};

}  // namespace nxa::app
