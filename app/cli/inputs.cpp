#include "app/cli/inputs.hpp"

#include <unistd.h>
#include <algorithm>

#include "app/cli/command.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "group/selection.hpp"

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

Kind parse_kind(std::string_view text) {
  if (text == "float") return Kind::floating;
  if (text == "int") return Kind::integer;
  if (text == "complex") return Kind::complex;
  if (text == "bool") return Kind::boolean;
  fail("--kind takes float, int, complex or bool, not '{}'", text);
}

std::optional<Joining> joining_of(const Arguments& arguments) {
  const bool stack = arguments.has(flags::stack);
  if (stack) arguments.refuse({&flags::cat}, "with --stack; give one of the two");
  if (!stack && !arguments.has(flags::cat)) {
    arguments.refuse({&flags::axis}, "without --stack or --cat");
    return std::nullopt;
  }
  arguments.refuse({&flags::merge}, "with --stack or --cat; give one of them");
  Joining joining{
      .stack = stack, .selection = selection_of(arguments), .choice = choice_of(arguments)};
  if (const auto axis = arguments.text(flags::axis)) {
    const bool is_number = axis->find_first_not_of("+-0123456789") == axis->npos;
    if (is_number) joining.axis = *arguments.integer(flags::axis);
    if (!is_number) joining.axis = *axis;
  }
  return joining;
}

Group merged_inputs(std::span<const std::string> texts, const Arguments& arguments,
                    const Options& options) {
  std::optional<Group> all;
  for (const std::string& text : texts) {
    Group group = open(text, operand_options(text, arguments), options);
    if (group.is_array()) {
      Variable array = group.variables.at("");
      if (array.name().empty())
        fail("{}: its array has no name to be merged under; bind it with -w, as in {{a: x, b}}",
             group.label());
      group = {.variables = {{last_part(array.name()), array}}, .input = group.input};
      for (const auto& [name, values] : array.values().coordinates())
        group.variables.emplace(name, values);
    }
    all = all ? merged(*std::move(all), group) : std::move(group);
  }
  return selected_part(*std::move(all), arguments, options);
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

Choice choice_of(const Arguments& arguments) {
  Choice choice{{arguments.texts(flags::where), arguments.texts(flags::except)}};
  for (const std::string& kind : arguments.texts(flags::kind))
    choice.kinds.push_back(parse_kind(kind));
  return choice;
}

Group selected_part(Group group, const Arguments& arguments, const Options& options) {
  const Selection selection = selection_of(arguments);
  check_dtype_applied(group, arguments);
  warn_of_idle(group, selection.exclude, Setting::exclude, warn_of(options));
  warn_of_idle(group, arguments.texts(flags::except), Setting::except, warn_of(options));
  const bool had_arrays = !group.variables.empty();
  group = subset(std::move(group), selection);
  if (had_arrays && group.variables.empty() && group.carried.empty()) {
    fail("{}: --exclude leaves nothing", group.label());
  }
  return group;
}

Value open_operands(std::span<const std::string> texts, const Arguments& arguments,
                    const Options& options, bool reread) {
  const std::optional<Joining> joining = joining_of(arguments);
  LoadOptions how = operand_options(texts[0], arguments);
  how.reread = how.reread || reread;
  if (joining) return join({texts.begin(), texts.end()}, *joining, how, options);
  if (arguments.has(flags::merge)) return merged_inputs(texts, arguments, options);
  if (texts.size() > 1)
    fail("several inputs need --stack, --cat or --merge, or bind one to a name, as in -w y={}",
         texts[1]);

  const bool picks = !selection_of(arguments).takes_all() || !choice_of(arguments).takes_all();
  Value value = picks ? open(texts[0], how, options) : open_value(texts[0], how, options);
  if (auto* group = std::get_if<Group>(&value))
    return selected_part(std::move(*group), arguments, options);
  return value;
}

std::vector<std::string> all_inputs(std::span<const std::string> operands,
                                    const Arguments& arguments) {
  std::vector<std::string> inputs(operands.begin(), operands.end());
  for (const auto& [name, bound] : arguments.pairs(flags::with)) inputs.push_back(bound);
  if (std::ranges::count(inputs, "-") > 1) fail("standard input can be only one of the inputs");
  return inputs;
}

void refuse_operand_flags(const Arguments& arguments, std::initializer_list<const Flag*> but) {
  for (const Flag* flag :
       with_input_flags({&flags::stack, &flags::cat, &flags::merge, &flags::axis, &flags::include,
                         &flags::exclude, &flags::where, &flags::except, &flags::kind})) {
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
       group.input ? group.input->label() : group.label(),
       parse_dtype(*arguments.text(flags::dtype)));
}

}  // namespace nxa::app
