// Giving the datasets of a file that is being written their dimension scales.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "formats/format/format.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/netcdf.hpp"

namespace nxa::hdf5 {

struct Dimension {
  std::string path;
  std::int64_t length = 0;
  bool unlimited = false;

  /// Whether the dataset at `path` is written, and holds the coordinates. If not, a scale of that
  /// path and length serves if the file has one, and else NetCDF's placeholder is made.
  bool written = false;

  int order = std::numeric_limits<int>::max();  ///< NetCDF lists dimensions by this.
};

/// Whether the nearest scale that an axis of `array` would get in `file` is unlimited, if there is
/// any.
[[nodiscard]] std::optional<bool> has_unlimited_scale(hid_t file, const ArraySpec& array, int axis);

/// Gathers dimensions and their users, and writes each one's attributes once: the library's own
/// way to attach a scale takes time in proportion to its users so far.
class Dimensions {
 public:
  using Number = std::size_t;

  /// Under NetCDF's flavour, dimensions get numbers.
  Dimensions(hid_t file, Flavour flavour) : file_(file), flavour_(flavour) {}

  void follow_netcdf() { flavour_ = Flavour::netcdf; }
  [[nodiscard]] Flavour flavour() const { return flavour_; }

  /// One of the same path and length is added only once.
  Number add(const Dimension& dimension);

  [[nodiscard]] bool has(const std::string& path) const;

  /// Its coordinates. Else, if it needs one, the nearest dimension of its name and length, or a new
  /// placeholder. Axes without a name share one with those like them in the array's group.
  std::vector<Number> of_axis(const ArraySpec& array, int axis, bool needs_one);

  /// Whether the dataset is still without scales. One that replaces another has inherited them.
  [[nodiscard]] bool accepts(const std::string& dataset) const;

  void attach(std::string dataset, std::vector<std::vector<Number>> axes);

  /// Adds the dimensions of those arrays whose first axis has their own name.
  void add_coordinates(std::span<const ArraySpec> arrays);

  /// Gives every axis of these arrays a dimension.
  void attach_by_name(std::span<const ArraySpec> arrays);

  void write();

 private:
  struct Entry {
    Dimension dimension;
    hobj_ref_t reference = 0;
    int netcdf_id = 0;
    std::vector<ScaleUse> uses;
  };
  struct Variable {
    std::string path;
    std::vector<std::vector<Number>> axes;
  };

  void hide_namesakes();
  [[nodiscard]] Id open(const std::string& path) const;
  [[nodiscard]] Id scale_for(Dimension& dimension) const;
  void write_variable(const Variable& variable);

  hid_t file_;
  Flavour flavour_;
  std::vector<Entry> entries_;
  std::vector<Variable> variables_;
  std::map<std::pair<std::string, std::int64_t>, Number> numbers_;  // By path and length.
};

}  // namespace nxa::hdf5
