// Opening what the command line names, under the flags for inputs.
#pragma once

#include <span>
#include <string_view>

#include "app/cli/arguments.hpp"
#include "formats/files/input.hpp"
#include "formats/files/selection.hpp"

namespace nxa::app {

/// The array that flows in as `x`.
struct JobInput {
  OpenArray array;
  const Format* format = nullptr;  ///< Null if it comes from no file.
};

/// Opens a positional input, which all of with_input_flags() reach.
/// `list_only` is as in ReadOptions.
[[nodiscard]] Input open_operand(std::string_view text, const Arguments& arguments,
                                 const Options& options, bool list_only = false);

/// Opens an input of --with, which only --unpack and --allow-external reach.
/// `spool` is as in ReadOptions.
[[nodiscard]] Input open_bound(std::string_view text, const Arguments& arguments,
                               const Options& options, bool spool);

/// The array of one positional input, or those of several, joined by --stack or --cat.
[[nodiscard]] JobInput open_operands(std::span<const std::string> texts, const Arguments& arguments,
                                     const Options& options);

/// Throws Error if a flag that describes a positional input was given, other than `but`.
void refuse_operand_flags(const Arguments& arguments, std::initializer_list<const Flag*> but = {});

/// Throws Error if "-" comes twice among `inputs` and those of --with.
void check_standard_input_is_read_once(std::span<const std::string> inputs,
                                       const Arguments& arguments);

/// Throws Error if --dtype was given, but is the dtype of none of the input's `arrays`.
void check_dtype_applied(const Input& input, std::span<const ArrayInfo> arrays,
                         const Arguments& arguments);

/// What --include and --exclude choose.
[[nodiscard]] inline Selection selection_of(const Arguments& arguments) {
  return {arguments.texts(flags::include), arguments.texts(flags::exclude)};
}

}  // namespace nxa::app
