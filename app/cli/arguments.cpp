#include "app/cli/arguments.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "app/cli/progress.hpp"
#include "app/cli/spelling.hpp"
#include "app/report/terminal.hpp"
#include "app/report/words.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "nxa/io.hpp"

namespace nxa::app {
namespace {

constexpr std::int64_t most_threads = 4096;

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return number;
}

std::optional<std::vector<std::int64_t>> parse_integers(std::string_view text) {
  std::vector<std::int64_t> list;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const auto item = parse_number<std::int64_t>(trimmed(text.substr(start, end - start)));
    if (!item) return std::nullopt;
    list.push_back(*item);
    start = end + 1;
  }
  return list;
}

/// Takes a shape as nxa prints it too, so that one can be pasted.
std::optional<Dims> parse_dims(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (trimmed(text).empty()) return Dims();
  const auto list = parse_integers(text);
  return list ? std::optional(Dims(list->begin(), list->end())) : std::nullopt;
}

std::optional<std::map<std::string, std::int64_t>> parse_named_integers(std::string_view text) {
  std::map<std::string, std::int64_t> values;
  for (const std::string_view item : split(text, ',')) {
    const std::size_t equals = item.rfind('=');
    if (equals == item.npos) return std::nullopt;
    const std::string_view name = trimmed(item.substr(0, equals));
    const auto value = parse_number<std::int64_t>(trimmed(item.substr(equals + 1)));
    if (name.empty() || !value || !values.emplace(name, *value).second) return std::nullopt;
  }
  return values;
}

std::optional<std::int64_t> parse_bytes(std::string_view typed) {
  const std::string text = lower_case(typed);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number<double>(std::string_view(text).substr(0, digits));
  std::string_view unit = trimmed(std::string_view(text).substr(digits));
  int power = 0;
  if (const auto at = std::string_view("kmgt").find(unit.substr(0, 1));
      !unit.empty() && at != std::string_view::npos) {
    power = static_cast<int>(at) + 1;
    unit.remove_prefix(unit.substr(1) == "ib" ? 2 : 1);
  }
  if (!number || !(unit.empty() || unit == "b")) return std::nullopt;
  const double bytes = std::ldexp(*number, 10 * power);
  if (bytes < 1 || bytes > 0x1p60) return std::nullopt;
  return static_cast<std::int64_t>(bytes);
}

template <class Parse>
auto parsed(const Arguments& arguments, const Flag& flag, Parse parse, std::string_view wanted)
    -> decltype(parse("")) {
  const auto text = arguments.text(flag);
  if (!text) return std::nullopt;
  auto value = parse(*text);
  if (!value) fail("{} takes {}, not '{}'", flag.name, wanted, *text);
  return value;
}

}  // namespace

std::optional<std::string> Arguments::operand(std::size_t number) const {
  return number < operands.size() ? std::optional(operands[number]) : std::nullopt;
}

std::optional<std::string> Arguments::text(const Flag& flag) const {
  return has(flag) ? std::optional(given.at(&flag).front()) : std::nullopt;
}

std::vector<std::string> Arguments::texts(const Flag& flag) const {
  return has(flag) ? given.at(&flag) : std::vector<std::string>();
}

std::optional<std::int64_t> Arguments::integer(const Flag& flag) const {
  return parsed(*this, flag, parse_number<std::int64_t>, "an integer");
}

std::vector<std::int64_t> Arguments::integers(const Flag& flag) const {
  std::vector<std::int64_t> all;
  for (const std::string& text : texts(flag)) {
    const auto list = parse_integers(text);
    if (!list) fail("{} takes integers such as {}, not '{}'", flag.name, flag.value, text);
    all.insert(all.end(), list->begin(), list->end());
  }
  return all;
}

std::optional<double> Arguments::number(const Flag& flag) const {
  const auto parse_finite = [](std::string_view text) {
    const auto number = parse_number<double>(text);
    return number && std::isfinite(*number) ? number : std::nullopt;
  };
  return parsed(*this, flag, parse_finite, "a number such as 1e-6");
}

std::optional<Dims> Arguments::dims(const Flag& flag) const {
  return parsed(*this, flag, parse_dims, fmt::format("integers such as {}", flag.value));
}

std::map<std::string, std::int64_t> Arguments::named_integers(const Flag& flag) const {
  return parsed(*this, flag, parse_named_integers,
                "one integer for each name, as in time=-1,lat=10")
      .value_or(std::map<std::string, std::int64_t>());
}

std::optional<std::int64_t> Arguments::bytes(const Flag& flag) const {
  return parsed(*this, flag, parse_bytes, "a size such as 64M or 2G");
}

std::vector<std::pair<std::string, std::string>> Arguments::pairs(const Flag& flag) const {
  std::vector<std::pair<std::string, std::string>> pairs;
  if (!has(flag)) return pairs;
  std::set<std::string> names;
  for (const std::string& text : given.at(&flag)) {
    const std::size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos || without_secrets(text) != text) {
      fail("{} takes {}, not '{}'", flag.name, flag.value, without_secrets(text));
    }
    const auto& [name, value] = pairs.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    if (!names.insert(name).second) fail("{} names '{}' twice", flag.name, name);
  }
  return pairs;
}

void Arguments::refuse(std::initializer_list<const Flag*> flags, std::string_view when) const {
  for (const Flag* flag : flags) {
    if (has(*flag)) fail("{} does not apply {}", flag->name, when);
  }
}

Options options_of(const Arguments& arguments) {
  Options options{.spelling = flag_spelling};
  if (const auto threads = arguments.integer(flags::threads)) {
    if (*threads < 1 || *threads > most_threads) {
      fail("--threads takes a number from 1 to {}, not {}", most_threads, *threads);
    }
    options.threads = static_cast<int>(*threads);
  }
  options.memory = arguments.bytes(flags::memory).value_or(0);
  if (arguments.has(flags::strict)) {
    options.on_warning = [](const std::string& message) { fail("{} (--strict)", message); };
  } else if (arguments.has(flags::quiet)) {
    options.on_warning = [](const std::string&) {};
  } else {
    options.on_warning = print_warning;
  }
  if (!arguments.has(flags::quiet)) options.on_progress = progress_bar();
  return options;
}

}  // namespace nxa::app
