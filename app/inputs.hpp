// Opening what the command line names, under the flags for inputs.
#pragma once

#include <span>
#include <string_view>

#include "app/arguments.hpp"
#include "formats/input.hpp"
#include "formats/selection.hpp"

namespace nxa::app {

/// Opens a positional input, which --from and --dtype reach. `list_only` is as in ReadOptions.
[[nodiscard]] Input open_operand(std::string_view text, const Arguments& arguments,
                                 const Options& options, bool list_only = false);

/// Opens an input of --with, which they do not.
[[nodiscard]] Input open_bound(std::string_view text, const Arguments& arguments,
                               const Options& options);

/// Throws Error if --dtype was given, but is the dtype of none of the input's `arrays`.
void check_dtype_applied(const Input& input, std::span<const ArrayInfo> arrays,
                         const Arguments& arguments);

/// What --include and --exclude choose.
[[nodiscard]] inline Selection selection_of(const Arguments& arguments) {
  return {arguments.texts(flags::include), arguments.texts(flags::exclude)};
}

}  // namespace nxa::app
