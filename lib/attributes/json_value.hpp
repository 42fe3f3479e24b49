// Reading JSON, with nlohmann's parser and tree. These errors do not name the file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nxa/dims.hpp"

namespace nxa {

inline constexpr std::int64_t max_json_bytes = 100'000'000;
inline constexpr std::int64_t max_json_values = 5'000'000;
inline constexpr int max_json_nesting = 64;

/// A place in a tree, which it keeps alive. The accessors throw Damage, naming the key, for a value
/// of another type.
class JsonValue {
 public:
  using Tree = nlohmann::ordered_json;
  enum class Type { null, boolean, number, string, list, object };

  explicit JsonValue(std::shared_ptr<const Tree> tree, std::string_view key = "")
      : tree_(std::move(tree)), key_(key) {}

  [[nodiscard]] const Tree& tree() const { return *tree_; }

  /// Of a member of an object.
  [[nodiscard]] std::string_view key() const { return key_; }

  [[nodiscard]] Type type() const;
  void require(Type wanted) const;

  /// A string's content, or how a number, boolean or null is spelled; else "".
  [[nodiscard]] std::string text() const;

  /// Whether it is one of the numbers NaN, Infinity and -Infinity.
  [[nodiscard]] bool is_non_finite() const;

  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::vector<JsonValue> list() const;

  /// In the order of the text, and with any name that it repeats.
  [[nodiscard]] std::vector<JsonValue> members() const;

  /// The last member of that name; nothing if there is none, or if its value is null.
  [[nodiscard]] std::optional<JsonValue> find(std::string_view name) const;
  [[nodiscard]] JsonValue at(std::string_view name) const;

  /// A list of integers. Throws Error past a layout's limits.
  [[nodiscard]] Dims shape() const;

  /// One item of such a list, whose key is `list_key`.
  [[nodiscard]] std::int64_t extent(std::string_view list_key) const;

 private:
  std::shared_ptr<const Tree> tree_;
  std::string_view key_;
};

/// Throws Error if a text of that size is past the limit, before it is read.
void check_json_size(std::int64_t bytes);

/// Also takes NaN, Infinity and -Infinity as numbers, which Python writes. Throws Damage if the
/// text is not JSON, and Error past the limits above.
[[nodiscard]] JsonValue parse_json(std::string_view text);

/// `depth` counts the lists and objects around the value, which serves only during the call.
using VisitJson = std::function<void(const JsonValue& value, int depth)>;

/// As parse_json(), but builds no tree: it visits each value in the order of the text. A list or an
/// object comes empty, before what it holds.
void scan_json(std::string_view text, const VisitJson& visit);

/// Strictly so: without NaN or Infinity, but of any size.
[[nodiscard]] bool is_json(std::string_view text);

}  // namespace nxa
