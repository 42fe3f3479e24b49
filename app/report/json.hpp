// JSON for reports: attributes/json_text.hpp, with conversions from what they hold.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "attributes/attributes.hpp"
#include "nxa/dims.hpp"

namespace nxa::app {

/// One valid JSON value, on one line.
class Json {
 public:
  using Members = std::vector<std::pair<std::string_view, Json>>;

  /// null
  Json() = default;

  /// Bytes that are not UTF-8 become U+FFFD.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::int64_t number) : text_(std::to_string(number)) {}
  Json(std::uint64_t number) : text_(std::to_string(number)) {}
  Json(double number);
  Json(float number);
  Json(const Dims& dims) : text_(to_string(dims)) {}
  Json(const Attributes& attributes);

  /// null for nothing.
  Json(std::optional<double> number) : Json(number ? Json(*number) : Json()) {}

  /// A list, with null for each "".
  [[nodiscard]] static Json names(const std::vector<std::string>& names);

  [[nodiscard]] static Json list(const std::vector<Json>& items);
  [[nodiscard]] static Json object(const Members& members);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  [[nodiscard]] static Json verbatim(std::string text);

  std::string text_ = "null";
};

}  // namespace nxa::app
