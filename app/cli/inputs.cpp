#include "app/cli/inputs.hpp"

#include <unistd.h>

#include <algorithm>

#include "app/cli/command.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/join.hpp"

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

std::optional<RawOptions> raw_options(const Arguments& arguments) {
  const auto given = [&](const Flag* flag) { return arguments.has(*flag); };
  if (std::ranges::none_of(flags::raw, given)) return std::nullopt;
  RawOptions raw{.skip = arguments.integer(flags::skip).value_or(0),
                 .big_endian = chooses(arguments, flags::endian, "little", "big"),
                 .fortran_order = chooses(arguments, flags::order, "C", "F")};
  if (const auto shape = arguments.dims(flags::shape)) raw.shape = *shape;
  return raw;
}

/// What reaches every input, bound or positional.
ReadOptions read_options(const Arguments& arguments, const Options& options) {
  return {.allow_external = arguments.has(flags::allow_external),
          .warn = warn_of(options),
          .unpack = arguments.has(flags::unpack),
          .threads = options.threads};
}

Input open_as(std::string_view text, const Format* format, const ReadOptions& options) {
  if (text == "-" && isatty(STDIN_FILENO) != 0) {
    fail("standard input is a terminal; name an INPUT, or pipe one in");
  }
  return open_input(text, format, options);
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

Input open_operand(std::string_view text, const Arguments& arguments, const Options& options,
                   bool list_only) {
  ReadOptions read = read_options(arguments, options);
  read.list_only = list_only;
  if (const auto dtype = arguments.text(flags::dtype)) read.dtype = parse_dtype(*dtype);
  read.raw = raw_options(arguments);
  const auto from = arguments.text(flags::from);
  Input input = open_as(text, from ? &format_named(*from) : nullptr, read);
  if (const auto name = arguments.text(flags::name)) {
    if (name->empty()) fail("--name is empty; give a name, or leave the flag out");
    if (input.name) fail("{}: it names an array, and so does --name; leave one out", text);
    input.name = clean_name(*name);
  }
  return input;
}

Input open_bound(std::string_view text, const Arguments& arguments, const Options& options,
                 bool spool) {
  ReadOptions read = read_options(arguments, options);
  read.spool = spool;
  return open_as(text, nullptr, read);
}

JobInput open_operands(std::span<const std::string> texts, const Arguments& arguments,
                       const Options& options) {
  const std::optional<Joining> joining = joining_of(arguments);
  if (!joining) {
    if (texts.size() > 1) {
      fail("several inputs need --stack or --cat, or bind one to a name, as in -w y={}", texts[1]);
    }
    const Input input = open_operand(texts[0], arguments, options);
    return {open_array(input), input.format};
  }
  const auto open = [texts = std::vector(texts.begin(), texts.end()), arguments, options](
                        std::size_t number, const Warn& warn) {
    return open_operand(texts[number], arguments,
                        {.threads = options.threads,
                         .on_warning = [warn](const std::string& message) { warn(message); }});
  };
  Joined joined = join_inputs(texts.size(), open, *joining, options);
  return {std::move(joined.array), joined.format};
}

void refuse_operand_flags(const Arguments& arguments, std::initializer_list<const Flag*> but) {
  for (const Flag* flag : with_input_flags({&flags::stack, &flags::cat, &flags::axis})) {
    const bool reaches_bound = flag == &flags::unpack || flag == &flags::allow_external;
    if (std::ranges::count(but, flag) > 0 || (reaches_bound && arguments.has(flags::with))) {
      continue;
    }
    arguments.refuse({flag}, "without an INPUT");
  }
}

void check_standard_input_is_read_once(std::span<const std::string> inputs,
                                       const Arguments& arguments) {
  auto readers = std::ranges::count(inputs, "-");
  for (const auto& [name, bound] : arguments.pairs(flags::with)) readers += bound == "-" ? 1 : 0;
  if (readers > 1) fail("standard input can be only one of the inputs");
}

void check_dtype_applied(const Input& input, std::span<const ArrayInfo> arrays,
                         const Arguments& arguments) {
  const auto name = arguments.text(flags::dtype);
  if (!name) return;
  const Dtype dtype = parse_dtype(*name);
  if (std::ranges::find(arrays, dtype, &ArrayInfo::dtype) != arrays.end()) return;
  fail("{}: --dtype does not apply, as the file tells its elements' type; cast({}) converts them",
       input.label(), dtype);
}

}  // namespace nxa::app
