#include "app/inputs.hpp"

#include <unistd.h>

#include <algorithm>

#include "array/fail.hpp"

namespace nxa::app {
namespace {

Input open_as(std::string_view text, const Format* format, std::optional<Dtype> dtype,
              const Arguments& arguments, const Options& options, bool list_only = false) {
  if (text == "-" && isatty(STDIN_FILENO) != 0) {
    fail("standard input is a terminal; name an INPUT, or pipe one in");
  }
  return open_input(text, format,
                    {.dtype = dtype,
                     .allow_external = arguments.has(flags::allow_external),
                     .warn = options.on_warning,
                     .list_only = list_only});
}

}  // namespace

Input open_operand(std::string_view text, const Arguments& arguments, const Options& options,
                   bool list_only) {
  const auto from = arguments.text(flags::from);
  const auto dtype = arguments.text(flags::dtype);
  return open_as(text, from ? &format_named(*from) : nullptr,
                 dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt, arguments, options,
                 list_only);
}

Input open_bound(std::string_view text, const Arguments& arguments, const Options& options) {
  return open_as(text, nullptr, std::nullopt, arguments, options);
}

void check_dtype_applied(const Input& input, std::span<const ArrayInfo> arrays,
                         const Arguments& arguments) {
  const auto name = arguments.text(flags::dtype);
  if (!name) return;
  const Dtype dtype = parse_dtype(*name);
  if (std::ranges::find(arrays, dtype, &ArrayInfo::dtype) != arrays.end()) return;
  fail("{}: --dtype does not apply, as the file tells its elements' type; cast({}) converts them",
       input.path, dtype);
}

}  // namespace nxa::app
