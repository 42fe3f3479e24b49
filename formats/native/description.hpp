// The bodies of the records that describe arrays and groups. These errors do not name the file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/format/format.hpp"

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
  Attributes attributes;

  [[nodiscard]] Layout layout() const { return view ? *view : Layout(shape); }
};

[[nodiscard]] std::string encode(const Description& array);
[[nodiscard]] std::string encode(const GroupInfo& group);

/// Both throw TooNew, or Error if `body` is malformed or past a limit. `warn` hears of attributes
/// that are too new, which are left out.
[[nodiscard]] Description decode_array(std::string_view body, const Warn& warn);
[[nodiscard]] GroupInfo decode_group(std::string_view body, const Warn& warn);

/// Throws Error unless the chunks fit the shape and the limits.
void check_chunks(const Description& array);

}  // namespace nxa::native
