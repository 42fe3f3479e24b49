// The steps that copy an HDF5 file's objects and links, in the order of their creation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/files/conversion.hpp"
#include "formats/hdf5/object.hpp"

namespace nxa::hdf5 {

struct Step {
  enum class Action {
    group,    ///< Make a group with the attributes of the object, which may be a compound dataset.
    copy,     ///< Copy the dataset or datatype as it is stored.
    rewrite,  ///< Write the one transfer's values anew.
    member,   ///< The same, for a member of a compound.
    hard_link,  ///< Link to what an earlier step made.
    same_link,  ///< Copy the soft or external link itself.
  };

  Action action{};
  std::string name;  ///< As the input lists it.
  std::string from;  ///< The path of links in the input.
  std::string to;    ///< The same in the output.
  Object::Identity identity{};
  bool has_scales = false;                 ///< Whether the dataset has any, or is one.
  std::vector<const Transfer*> transfers;  ///< Those that the step carries out.
  std::string linked;                      ///< The output's path for a hard link.
};

/// Tells the conversion what it must leave out. Nothing if the input names a part of a compound.
[[nodiscard]] std::optional<std::vector<Step>> make_transcript(Conversion& conversion,
                                                               const Object& root);

}  // namespace nxa::hdf5
