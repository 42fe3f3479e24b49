#include "app/cli/inputs.hpp"

#include <unistd.h>
#include <algorithm>

#include "app/cli/command.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::app {
namespace {

/// Whether `flag` has the second of its two values, in any letter case.
bool chooses(const Arguments& arguments, const Flag& flag, std::string_view usual,
             std::string_view other) {
  const std::string text = arguments.text(flag).value_or(std::string(usual));
  if (lower_case(text) == lower_case(other)) return true;
  if (lower_case(text) == lower_case(usual)) return false;
  fail("{} takes {} or {}, not '{}'", flag.name, usual, other, text);
}

std::optional<RawLayout> raw_options(const Arguments& arguments) {
  const auto given = [&](const Flag* flag) { return arguments.has(*flag); };
  if (std::ranges::none_of(flags::layout, given)) return std::nullopt;
  RawLayout raw{.skip = arguments.integer(flags::skip).value_or(0),
                .big_endian = chooses(arguments, flags::endian, "little", "big"),
                .fortran_order = chooses(arguments, flags::order, "C", "F")};
  if (const auto shape = arguments.dims(flags::shape)) raw.shape = *shape;
  return raw;
}

std::optional<Joining> joining_of(const Arguments& arguments) {
  const bool stack = arguments.has(flags::stack);
  if (stack) arguments.refuse({&flags::cat}, "with --stack; give one of the two");
  if (!stack && !arguments.has(flags::cat)) {
    arguments.refuse({&flags::axis}, "without --stack or --cat");
    return std::nullopt;
  }
  return Joining{.stack = stack, .axis = arguments.integer(flags::axis).value_or(0)};
}

}  // namespace

LoadOptions bound_options(const std::string& text, const Arguments& arguments) {
  if (text == "-" && isatty(STDIN_FILENO) != 0) {
    fail("standard input is a terminal; name an INPUT, or pipe one in");
  }
  return {.allow_external = arguments.has(flags::allow_external),
          .raw = arguments.has(flags::raw),
          .unpack = arguments.has(flags::unpack),
          .reread = arguments.has(flags::pack)};
}

LoadOptions operand_options(const std::string& text, const Arguments& arguments) {
  LoadOptions how = bound_options(text, arguments);
  if (const auto dtype = arguments.text(flags::dtype)) how.dtype = parse_dtype(*dtype);
  how.layout = raw_options(arguments);
  how.skip_rows = arguments.integers(flags::skip_rows);
  how.format = arguments.text(flags::from).value_or("");
  how.name = arguments.text(flags::name);
  if (how.name == "") fail("--name is empty; give a name, or leave the flag out");
  return how;
}

Variable open_operands(std::span<const std::string> texts, const Arguments& arguments,
                       const Options& options) {
  const std::optional<Joining> joining = joining_of(arguments);
  if (!joining && texts.size() > 1) {
    fail("several inputs need --stack or --cat, or bind one to a name, as in -w y={}", texts[1]);
  }
  const LoadOptions how = operand_options(texts[0], arguments);
  return joining ? join({texts.begin(), texts.end()}, *joining, how, options)
                 : open_variable(texts[0], how, options);
}

std::vector<std::string> all_inputs(std::span<const std::string> operands,
                                    const Arguments& arguments) {
  std::vector<std::string> inputs(operands.begin(), operands.end());
  for (const auto& [name, bound] : arguments.pairs(flags::with)) inputs.push_back(bound);
  if (std::ranges::count(inputs, "-") > 1) fail("standard input can be only one of the inputs");
  return inputs;
}

void refuse_operand_flags(const Arguments& arguments, std::initializer_list<const Flag*> but) {
  for (const Flag* flag : with_input_flags({&flags::stack, &flags::cat, &flags::axis})) {
    const bool reaches_bound =
        flag == &flags::raw || flag == &flags::unpack || flag == &flags::allow_external;
    if (std::ranges::count(but, flag) > 0 || (reaches_bound && arguments.has(flags::with))) {
      continue;
    }
    arguments.refuse({flag}, "without an INPUT");
  }
}

bool is_dtype_applied(const Group& group, const Arguments& arguments) {
  const auto name = arguments.text(flags::dtype);
  return !name || std::ranges::any_of(group.variables, [&](const auto& member) {
    const Packing* packing = member.second.packing();
    return (packing != nullptr ? packing->dtype : member.second.values().dtype()) ==
           parse_dtype(*name);
  });
}

void check_dtype_applied(const Group& group, const Arguments& arguments) {
  if (is_dtype_applied(group, arguments)) return;
  fail("{}: --dtype does not apply, as the file tells its elements' type; cast({}) converts them",
       group.input->label(), parse_dtype(*arguments.text(flags::dtype)));
}

}  // namespace nxa::app
