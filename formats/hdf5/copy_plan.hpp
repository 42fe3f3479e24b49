// The steps that copy an HDF5 file's objects and links, in the order of their creation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/format/writer.hpp"
#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

struct Step {
  enum class Action {
    group,    ///< Make a group with the attributes of the object, which may be a compound dataset.
    copy,     ///< Copy the dataset or datatype as it is stored.
    rewrite,  ///< Write the one array's values anew.
    member,   ///< The same, for a member of a compound.
    hard_link,  ///< Link to what an earlier step made.
    same_link,  ///< Copy the soft or external link itself.
  };

  Action action{};
  std::string name;  ///< As the input lists it.
  std::string from;  ///< The path of links in the input.
  std::string to;    ///< The same in the output.
  Object::Identity identity{};
  bool has_scales = false;  ///< Whether the dataset has any, or is one.
  bool has_filters = false;
  std::vector<const ArraySpec*> arrays;  ///< Those that the step writes.
  const GroupSpec* group = nullptr;      ///< Likewise.
  std::string linked;                    ///< The output's path for a hard link.

  [[nodiscard]] bool needs_elements() const {
    return action == Action::rewrite || action == Action::member;
  }
};

/// For the outline's arrays and groups that have an original under `root`, and what it carries.
/// Nothing if it is a part of a compound.
[[nodiscard]] std::optional<std::vector<Step>> plan_copy(const Outline& outline, const Object& root,
                                                         Losses& losses);

}  // namespace nxa::hdf5
