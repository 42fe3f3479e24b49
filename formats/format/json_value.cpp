#include "formats/format/json_value.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "array/axes.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

using namespace std::string_view_literals;
using Type = JsonValue::Type;

constexpr std::string_view non_finite_words[] = {"NaN", "Infinity", "-Infinity"};

/// The parser takes no such words, so they pass through it as strings that start with this.
constexpr std::string_view number_mark = "\0\0number "sv;
constexpr std::string_view escaped_number_mark = R"(\u0000\u0000number )";

std::string mark_non_finite(std::string_view text) {
  std::string marked;
  marked.reserve(text.size());
  bool in_string = false;
  while (!text.empty()) {
    const auto starts_text = [&](std::string_view word) { return text.starts_with(word); };
    const auto* word = std::ranges::find_if(non_finite_words, starts_text);
    if (!in_string && word != std::end(non_finite_words)) {
      marked += fmt::format("\"{}{}\"", escaped_number_mark, *word);
      text.remove_prefix(word->size());
      continue;
    }
    if (text[0] == '"') in_string = !in_string;
    const std::string_view character = text.substr(0, text[0] == '\\' ? 2 : 1);
    marked += character;
    text.remove_prefix(character.size());
  }
  return marked;
}

bool is_non_finite(const JsonValue& value) {
  return value.type == Type::number && std::ranges::count(non_finite_words, value.text) > 0;
}

/// Comes before the tree is built, where a value takes a hundred bytes. Each but the first follows
/// a comma or an opening bracket.
void check_value_count(std::string_view text) {
  if (std::ssize(text) < max_json_values) return;
  std::int64_t count = 1;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == ',' || c == '[' || c == '{')) ++count;
  }
  if (count > max_json_values) {
    fail("its JSON has more than the limit of {} values", max_json_values);
  }
}

/// Hears the parser's events.
class Builder {
 public:
  JsonValue root;

  bool null() { return add(Type::null, "null"); }
  bool boolean(bool value) { return add(Type::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(Type::number, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(Type::number, std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) { return add(Type::number, text); }
  bool string(const std::string& text) {
    if (text.starts_with(number_mark)) {
      const auto* word = std::ranges::find(non_finite_words, text.substr(number_mark.size()));
      if (word != std::end(non_finite_words)) return add(Type::number, std::string(*word));
    }
    return add(Type::string, text);
  }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool key(const std::string& text) {
    key_ = text;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return enter(Type::object); }
  bool start_array(std::size_t /*size*/) { return enter(Type::list); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }

  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    fail_damaged("its JSON is invalid at byte {}", position);
  }

 private:
  bool add(Type type, std::string text) {
    JsonValue& value = open_.empty() ? root : open_.back()->items.emplace_back();
    value = {type, std::exchange(key_, ""), std::move(text)};
    return true;
  }

  bool enter(Type type) {
    if (open_.size() == max_json_nesting) {
      fail("its JSON is nested deeper than the limit of {}", max_json_nesting);
    }
    add(type, "");
    open_.push_back(open_.empty() ? &root : &open_.back()->items.back());
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  std::vector<JsonValue*> open_;
  std::string key_;
};

void append_text(const JsonValue& value, bool quote_non_finite, std::string& text) {
  if (value.type == Type::string || (quote_non_finite && is_non_finite(value))) {
    text += to_json(value.text);
  } else if (value.type == Type::list || value.type == Type::object) {
    text += value.type == Type::list ? '[' : '{';
    for (const JsonValue& item : value.items) {
      if (&item != value.items.data()) text += ", ";
      if (value.type == Type::object) text += to_json(item.key) + ": ";
      append_text(item, quote_non_finite, text);
    }
    text += value.type == Type::list ? ']' : '}';
  } else {
    text += value.text;
  }
}

Attribute::Value attribute_value(const JsonValue& value) {
  if (is_non_finite(value)) {
    return array_of(Dtype::float64, {}, std::vector{std::stod(value.text)});
  }
  std::string text;
  append_text(value, /*quote_non_finite=*/true, text);
  return parse_attribute_value(text);
}

[[noreturn]] void fail_type(const JsonValue& value, std::string_view wanted) {
  if (value.key.empty()) fail_damaged("its JSON has something else where {} belongs", wanted);
  fail_damaged("its '{}' is not {}", value.key, wanted);
}

}  // namespace

const JsonValue* JsonValue::find(std::string_view name) const {
  const auto has_name = [&](const JsonValue& member) { return member.key == name; };
  const auto found = std::find_if(members().rbegin(), items.rend(), has_name);
  return found == items.rend() || found->type == Type::null ? nullptr : &*found;
}

const JsonValue& JsonValue::at(std::string_view name) const {
  const JsonValue* member = find(name);
  if (member == nullptr) fail_damaged("it has no '{}'", name);
  return *member;
}

const std::string& JsonValue::string() const {
  if (type != Type::string) fail_type(*this, "a string");
  return text;
}

std::int64_t JsonValue::integer() const {
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (type != Type::number || stop != end || error != std::errc()) fail_type(*this, "an integer");
  return number;
}

const std::vector<JsonValue>& JsonValue::list() const {
  if (type != Type::list) fail_type(*this, "a list");
  return items;
}

const std::vector<JsonValue>& JsonValue::members() const {
  if (type != Type::object) fail_type(*this, "an object");
  return items;
}

Dims JsonValue::shape() const {
  Dims extents;
  for (const JsonValue& item : list()) {
    extents.push_back(item.integer());
    if (extents.back() < 0) fail_damaged("its '{}' has a negative number", key);
  }
  check_shape(extents);
  return extents;
}

void check_json_size(std::int64_t bytes) {
  if (bytes > max_json_bytes) {
    fail("its JSON has {} bytes, which is past the limit of {}", bytes, max_json_bytes);
  }
}

JsonValue parse_json(std::string_view text) {
  check_value_count(text);
  Builder builder;
  const bool plain = text.find("NaN") == text.npos && text.find("Infinity") == text.npos;
  const std::string marked = plain ? "" : mark_non_finite(text);
  nlohmann::json::sax_parse(plain ? text : std::string_view(marked), &builder);
  return std::move(builder.root);
}

JsonValue parse_json(InputFile& file, std::int64_t offset, std::int64_t bytes) {
  check_json_size(bytes);
  return parse_json(file.peek(offset, bytes));
}

std::string json_text(const JsonValue& value) {
  std::string text;
  append_text(value, /*quote_non_finite=*/false, text);
  return text;
}

Attributes attributes_of(const JsonValue& object) {
  Attributes attributes;
  for (const JsonValue& member : object.members()) {
    attributes.push_back({member.key, attribute_value(member)});
  }
  return attributes;
}

}  // namespace nxa
