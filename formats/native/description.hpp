// The bodies of the records that describe arrays and groups. These errors do not name the file.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "formats/format/format.hpp"
#include "nxa/error.hpp"

namespace nxa::native {

inline constexpr std::size_t max_name_bytes = 4096;

/// Throws Error unless an array or a group may have this name.
void check_name(const std::string& name);

struct Description {
  std::string name;
  Dtype dtype{};
  Dims shape;                  ///< Of the stored elements.
  std::optional<Layout> view;  ///< The array, unless it is just those. They then have one axis.
  std::optional<Dims> chunks;  ///< Of the stored elements, unless they are plain.
  bool compressed = false;
  bool sorted = false;  ///< Whether the chunks follow each other in C order.
  std::vector<std::string> axis_names;
  std::vector<bool> unlimited;  ///< As in ArrayInfo.
  bool is_coordinate = false;
  Attributes attributes;

  /// For text. The stored elements are then the bytes of its counted strings.
  struct Strings {
    Text text;
    Dims shape;
  };
  std::optional<Strings> strings;

  [[nodiscard]] Layout layout() const { return view ? *view : Layout(shape); }
};

[[nodiscard]] std::string encode(const Description& array);
[[nodiscard]] std::string encode(const GroupInfo& group);

/// Hears of an attribute that is too new, and is left out.
using SkipAttribute = std::function<void(const std::string& name, const Error& cause)>;

/// Both throw TooNew, or Error if `body` is malformed or past a limit.
[[nodiscard]] Description decode_array(std::string_view body, const SkipAttribute& skip);
[[nodiscard]] GroupInfo decode_group(std::string_view body, const SkipAttribute& skip);

/// Throws Error unless the chunks fit the shape and the limits.
void check_chunks(const Description& array);

}  // namespace nxa::native
