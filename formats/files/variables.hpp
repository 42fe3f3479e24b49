// From a reader's arrays and listings to variables and groups.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/graph.hpp"
#include "formats/files/input.hpp"
#include "group/coordinates.hpp"
#include "nxa/group.hpp"

namespace nxa {

/// The input of a group, which remembers what was read, so that saving can tell what has changed.
class ListedInput final : public Input {
 public:
  struct Entry {
    NodePtr elements;
    std::shared_ptr<const Attributes> attributes;
  };

  ListedInput(std::shared_ptr<const OpenInput> from, Contents listed)
      : file(std::move(from)), contents(std::move(listed)) {}

  [[nodiscard]] const std::string& path() const override { return file->path(); }
  [[nodiscard]] std::string_view format() const override { return file->format(); }
  [[nodiscard]] std::string label(std::string_view name) const override {
    return file->label(name);
  }
  void finish() const override { file->finish(); }

  std::shared_ptr<const OpenInput> file;
  Contents contents;
  std::vector<Entry> entries;  ///< For each of the arrays.
};

/// Opens each array once, as values_in().
[[nodiscard]] FindVariable finder(const std::shared_ptr<const OpenInput>& input);

/// Decoded, unless the input is raw.
[[nodiscard]] Variable values_in(const std::shared_ptr<const OpenInput>& input,
                                 const OpenArray& array);

/// The same, with its coordinates.
[[nodiscard]] Variable variable_in(const std::shared_ptr<const OpenInput>& input,
                                   const OpenArray& array);

/// The array that the input names, or else its only data array, or else the group.
[[nodiscard]] std::variant<OpenArray, Group> array_or_group(
    const std::shared_ptr<const OpenInput>& input);

/// The same, where a group is an error that lists its arrays.
[[nodiscard]] OpenArray open_data_array(const std::shared_ptr<const OpenInput>& input);

/// Unpacked, if the options ask for that.
[[nodiscard]] Variable as_asked(const Variable& variable, const LoadOptions& how);

/// The input's listing, whose arrays are opened only while they are read.
[[nodiscard]] Group group_of(const std::shared_ptr<const OpenInput>& input, Contents contents);

}  // namespace nxa
