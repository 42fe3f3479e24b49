// Every array of a file, with its groups and attributes, into another file.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "formats/files/input.hpp"
#include "formats/files/output.hpp"
#include "formats/files/selection.hpp"
#include "nxa/options.hpp"
#include "pipeline/trace.hpp"

namespace nxa {

struct ConvertOptions {
  Selection selection;  ///< What is converted at all.

  /// The arrays among those that get `pipeline` and `attributes`, by name and, unless there are no
  /// `kinds`, by dtype.
  Selection choice;
  std::vector<Kind> kinds;

  std::function<pipeline::Trace(const Expr& x)> pipeline;  ///< May be null.
  Attributes attributes;

  std::optional<Dims> chunks;  ///< For the arrays of its rank.
  std::optional<Compression> compression;
  bool keeps_layout = false;  ///< As for stored_form().
  bool overwrite = false;
};

/// Writes what the input names, all or nothing. Arrays keep their full names, unless the output has
/// a name, which then replaces the input's. Warns once of all that the output cannot hold.
///
/// Throws Error before anything is written if a selected numeric array cannot be read, if the
/// pipeline does not fit one, or if a pattern or option applies to nothing.
void convert(const Input& input, const Output& output, const ConvertOptions& request,
             const Options& options);

}  // namespace nxa
