#pragma once

#include <optional>
#include <string>

#include "app/cli/arguments.hpp"
#include "nxa/output.hpp"

namespace nxa::app {

/// Where and how the flags for outputs ask for a result to be written.
struct Destination {
  Output output;
  Attributes attributes;  ///< Those of --attr.
  std::optional<Dtype> pack;

  [[nodiscard]] bool changes_arrays() const { return !attributes.empty() || pack; }

  /// With the attributes, and packed if it is of floats.
  [[nodiscard]] Variable prepared(Variable variable, const Options& options) const;
};

/// For the output that users call `text`. Touches no file.
[[nodiscard]] Destination destination_of(const std::string& text, const Arguments& arguments);

/// Nothing without -o, --to or --table, when the other flags for outputs are an error. Touches no
/// file.
[[nodiscard]] std::optional<Destination> destination_of(const Arguments& arguments);

/// After the rules of --rename.
[[nodiscard]] Group renamed_as_asked(Group group, const Arguments& arguments);

}  // namespace nxa::app
