// What the flags for inputs ask of the library.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "app/cli/arguments.hpp"
#include "nxa/io.hpp"

namespace nxa::app {

/// For the positional input `text`, which all of with_input_flags() reach.
[[nodiscard]] LoadOptions operand_options(const std::string& text, const Arguments& arguments);

/// For an input of --with, which only --raw, --unpack and --allow-external reach.
[[nodiscard]] LoadOptions bound_options(const std::string& text, const Arguments& arguments);

/// What --where, --except and --kind choose.
[[nodiscard]] Choice choice_of(const Arguments& arguments);

/// What --include and --exclude take of a group. Warns of patterns that spare nothing.
[[nodiscard]] Group selected_part(Group group, const Arguments& arguments, const Options& options);

/// The array or group of one positional input, or those of several, joined by --stack, --cat or
/// --merge. `reread` is as in LoadOptions.
[[nodiscard]] Value open_operands(std::span<const std::string> texts, const Arguments& arguments,
                                  const Options& options, bool reread);

/// `operands`, and the inputs of --with. Throws Error if "-" comes twice among them.
[[nodiscard]] std::vector<std::string> all_inputs(std::span<const std::string> operands,
                                                  const Arguments& arguments);

/// Throws Error if a flag that describes a positional input was given, other than `but`.
void refuse_operand_flags(const Arguments& arguments, std::initializer_list<const Flag*> but = {});

/// Whether --dtype, if it was given, is the dtype of one of the group's variables.
[[nodiscard]] bool is_dtype_applied(const Group& group, const Arguments& arguments);

/// Throws Error unless it is.
void check_dtype_applied(const Group& group, const Arguments& arguments);

/// What --include and --exclude choose.
[[nodiscard]] inline Selection selection_of(const Arguments& arguments) {
  return {arguments.texts(flags::include), arguments.texts(flags::exclude)};
}

}  // namespace nxa::app
