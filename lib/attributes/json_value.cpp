#include "attributes/json_value.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ranges>

#include "array/axes.hpp"
#include "base/fail.hpp"

namespace nxa {
namespace {

using namespace std::string_view_literals;
using Tree = JsonValue::Tree;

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

/// Comes before the tree is built, where a value may take a hundred bytes. Each but the first
/// follows a comma or an opening bracket.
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

/// A number that is no 64-bit integer would lose digits as a double. So the tree holds its
/// spelling, as a binary value, which JSON itself never has.
Tree spelled_number(std::string_view spelling) {
  return Tree::binary({spelling.begin(), spelling.end()});
}

/// Hears the parser's events.
class Scanner {
 public:
  explicit Scanner(const VisitJson& visit) : visit_(visit) {}

  bool null() { return tell(nullptr); }
  bool boolean(bool value) { return tell(value); }
  bool number_integer(std::int64_t value) { return tell(value); }
  bool number_unsigned(std::uint64_t value) { return tell(value); }
  bool number_float(double /*value*/, const std::string& text) {
    return tell(spelled_number(text));
  }
  bool string(const std::string& text) {
    if (text.starts_with(number_mark)) {
      const auto* word = std::ranges::find(non_finite_words, text.substr(number_mark.size()));
      if (word != std::end(non_finite_words)) return tell(spelled_number(*word));
    }
    string_.get_ref<std::string&>() = text;
    return tell(string_);
  }
  static bool binary(const Tree::binary_t& /*bytes*/) { return false; }

  bool key(const std::string& text) {
    key_ = text;
    return true;
  }
  bool start_object(std::size_t /*size*/) { return enter(object_); }
  bool start_array(std::size_t /*size*/) { return enter(list_); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }

  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    fail_damaged("its JSON is invalid at byte {}", position);
  }

 private:
  bool tell(const Tree& value) {
    const std::shared_ptr<const Tree> no_owner;
    visit_(JsonValue({no_owner, &value}, key_), depth_);
    key_.clear();
    return true;
  }

  bool enter(const Tree& empty) {
    if (depth_ == max_json_nesting) {
      fail("its JSON is nested deeper than the limit of {}", max_json_nesting);
    }
    tell(empty);
    ++depth_;
    return true;
  }

  bool leave() {
    --depth_;
    return true;
  }

  const VisitJson& visit_;
  std::string key_;
  int depth_ = 0;

  // These serve all values of their types, which so need no memory of their own.
  Tree string_ = "";
  Tree list_ = Tree::array();
  Tree object_ = Tree::object();
};

/// Without the search for an equal key, with which many members would take quadratic time.
Tree& append_member(Tree& object, std::string_view key, const Tree& value) {
  auto& members = object.get_ref<Tree::object_t&>();
  if (members.size() == members.capacity()) {
    // As the keys are const, the vector would grow by copying all that the members hold.
    Tree::object_t larger;
    larger.reserve(2 * members.size() + 1);
    for (auto& [name, member] : members) larger.emplace_back(name, std::move(member));
    members.swap(larger);
  }
  return members.emplace_back(key, value).second;
}

[[noreturn]] void fail_type(const JsonValue& value, std::string_view wanted) {
  if (value.key().empty()) fail_damaged("its JSON has something else where {} belongs", wanted);
  fail_damaged("its '{}' is not {}", value.key(), wanted);
}

}  // namespace

JsonValue::Type JsonValue::type() const {
  switch (tree_->type()) {
    case Tree::value_t::null: return Type::null;
    case Tree::value_t::boolean: return Type::boolean;
    case Tree::value_t::string: return Type::string;
    case Tree::value_t::array: return Type::list;
    case Tree::value_t::object: return Type::object;
    default: return Type::number;
  }
}

void JsonValue::require(Type wanted) const {
  constexpr std::array names{"null", "a boolean", "a number", "a string", "a list", "an object"};
  if (type() != wanted) fail_type(*this, names[std::size_t(wanted)]);
}

std::string JsonValue::text() const {
  switch (tree_->type()) {
    case Tree::value_t::null: return "null";
    case Tree::value_t::boolean: return tree_->get<bool>() ? "true" : "false";
    case Tree::value_t::number_integer: return std::to_string(tree_->get<std::int64_t>());
    case Tree::value_t::number_unsigned: return std::to_string(tree_->get<std::uint64_t>());
    case Tree::value_t::binary: return {tree_->get_binary().begin(), tree_->get_binary().end()};
    case Tree::value_t::string: return string();
    default: return "";
  }
}

bool JsonValue::is_non_finite() const {
  return tree_->is_binary() && std::ranges::count(non_finite_words, text()) > 0;
}

const std::string& JsonValue::string() const {
  require(Type::string);
  return tree_->get_ref<const std::string&>();
}

std::int64_t JsonValue::integer() const {
  const bool fits = tree_->is_number_unsigned() ? tree_->get<std::uint64_t>() <= INT64_MAX
                                                : tree_->is_number_integer();
  if (!fits) fail_type(*this, "an integer");
  return tree_->get<std::int64_t>();
}

std::vector<JsonValue> JsonValue::list() const {
  require(Type::list);
  std::vector<JsonValue> items;
  items.reserve(tree_->size());
  for (const Tree& item : *tree_) items.emplace_back(std::shared_ptr<const Tree>(tree_, &item));
  return items;
}

std::vector<JsonValue> JsonValue::members() const {
  require(Type::object);
  std::vector<JsonValue> members;
  members.reserve(tree_->size());
  for (const auto& [key, member] : tree_->get_ref<const Tree::object_t&>()) {
    members.emplace_back(std::shared_ptr<const Tree>(tree_, &member), key);
  }
  return members;
}

std::optional<JsonValue> JsonValue::find(std::string_view name) const {
  require(Type::object);
  for (const auto& [key, member] : std::views::reverse(tree_->get_ref<const Tree::object_t&>())) {
    if (key != name) continue;
    if (member.is_null()) break;
    return JsonValue({tree_, &member}, key);
  }
  return std::nullopt;
}

JsonValue JsonValue::at(std::string_view name) const {
  std::optional<JsonValue> member = find(name);
  if (!member) fail_damaged("it has no '{}'", name);
  return *std::move(member);
}

Dims JsonValue::shape() const {
  Dims extents;
  for (const JsonValue& item : list()) extents.push_back(item.extent(key_));
  check_shape(extents);
  return extents;
}

std::int64_t JsonValue::extent(std::string_view list_key) const {
  const std::int64_t number = integer();
  if (number < 0) fail_damaged("its '{}' has a negative number", list_key);
  return number;
}

void check_json_size(std::int64_t bytes) {
  if (bytes > max_json_bytes) {
    fail("its JSON has {} bytes, which is past the limit of {}", bytes, max_json_bytes);
  }
}

JsonValue parse_json(std::string_view text) {
  const auto root = std::make_shared<Tree>();
  std::vector<Tree*> path;  // From the root to the latest value.
  scan_json(text, [&](const JsonValue& value, int depth) {
    path.resize(depth);
    if (depth == 0) {
      path.push_back(&(*root = value.tree()));
    } else if (path.back()->is_array()) {
      path.push_back(&path.back()->emplace_back(value.tree()));
    } else {
      path.push_back(&append_member(*path.back(), value.key(), value.tree()));
    }
  });
  return JsonValue(root);
}

void scan_json(std::string_view text, const VisitJson& visit) {
  check_value_count(text);
  const bool plain = text.find("NaN") == text.npos && text.find("Infinity") == text.npos;
  const std::string marked = plain ? "" : mark_non_finite(text);
  Scanner scanner(visit);
  Tree::sax_parse(plain ? text : std::string_view(marked), &scanner);
}

bool is_json(std::string_view text) { return text.find('\0') == text.npos && Tree::accept(text); }

}  // namespace nxa
