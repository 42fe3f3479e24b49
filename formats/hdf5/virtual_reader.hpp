// The library keeps each source of a virtual dataset open, at half a MiB and a descriptor for each
// file, and does not notice a chunk that decodes short. So over many files, and over filtered
// sources, nxa follows the mappings itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/box.hpp"
#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

/// A source that exists, and the part of a virtual dataset that it fills.
struct Mapping {
  std::string file;  ///< "." is the virtual dataset's own.
  std::string dataset;
  std::size_t number = 0;             ///< In the virtual dataset's creation properties.
  std::optional<std::int64_t> block;  ///< If that one repeats over numbered sources.
  Box bounds;                         ///< Of the part.
};

/// Fills in the bounds. Returns false for a mapping that only the library can follow: it grows with
/// its source, or does not fit it. `properties` are those that the virtual dataset was created
/// with.
[[nodiscard]] bool measure(Mapping& mapping, hid_t properties, const Object& source);

/// Reads a virtual dataset with only a few of its sources open at a time.
class VirtualReader {
 public:
  /// `file` holds the virtual dataset. The mappings are measured, and in their stored order.
  VirtualReader(std::shared_ptr<OpenFile> file, Id properties, std::vector<Mapping> mappings);

  /// As H5Dread. `in_dataset` selects `box`. `to` has zeros for all the elements of `in_memory`.
  void read(const Box& box, hid_t type, hid_t in_memory, hid_t in_dataset, std::span<std::byte> to);

 private:
  struct OpenSource {
    const Mapping* mapping;
    Object dataset;
  };

  void fill(hid_t type, std::span<std::byte> to) const;
  const Object& source_of(const Mapping& mapping);

  std::shared_ptr<OpenFile> file_;
  Id properties_;
  std::vector<Mapping> mappings_;
  std::list<OpenSource> open_;  // The least recently used first.
};

}  // namespace nxa::hdf5
