#include "app/report/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace nxa::app {

std::string rounded(double number, int digits) { return fmt::format("{:.{}g}", number, digits); }

std::string shape_text(const Expr& array) {
  std::vector<std::string> axes = array.axis_names();
  for (int axis = 0; axis < array.rank(); ++axis) {
    axes[axis].append(axes[axis].empty() ? "" : ": ").append(std::to_string(array.shape()[axis]));
  }
  return fmt::format("[{}]", fmt::join(axes, ", "));
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::vector<std::string> wrapped(std::string_view text, int columns) {
  if (std::ssize(text) <= columns) return {std::string(text)};
  std::vector<std::string> lines;
  int used = 0;
  for (const std::string_view word : split(text, ' ')) {
    const int width = columns_of(word);
    if (lines.empty() || used + 1 + width > columns) {
      lines.emplace_back(word);
      used = width;
    } else {
      lines.back().append(" ").append(word);
      used += 1 + width;
    }
  }
  return lines;
}

}  // namespace nxa::app
