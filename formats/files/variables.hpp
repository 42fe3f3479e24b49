// From a reader's arrays and listings to variables and groups.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/graph.hpp"
#include "formats/files/input.hpp"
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

/// With its values and attributes as they are stored. `format` is that of its file.
[[nodiscard]] Variable stored_variable(const OpenArray& array, std::string_view format);

/// Decoded, as far as the options ask.
[[nodiscard]] Variable as_asked(const Variable& stored, const LoadOptions& how);

/// The input's listing, whose arrays are opened only while they are read.
[[nodiscard]] Group group_of(const std::shared_ptr<const OpenInput>& input, Contents contents);

}  // namespace nxa
