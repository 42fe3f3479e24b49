#include "formats/common/locator.hpp"

#include <filesystem>
#include <system_error>

#include "base/fail.hpp"
#include "formats/format.hpp"

namespace nxa {
namespace {

bool exists(std::string_view path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

}  // namespace

Locator split_at_colon(std::string_view text) {
  if (text.empty()) fail("a file's name is empty");
  if (exists(text)) return {std::string(text)};
  for (auto colon = text.find(':'); colon != text.npos; colon = text.find(':', colon + 1)) {
    const std::string_view path = text.substr(0, colon);
    if (path != "-" && format_of_suffix(path) == nullptr && !exists(path)) continue;
    if (colon + 1 == text.size()) {
      fail("{}: the name after the colon is empty; give one, or leave the colon out", path);
    }
    return {std::string(path), clean_name(text.substr(colon + 1))};
  }
  return {std::string(text)};
}

std::string clean_name(std::string_view name) {
  std::string clean;
  for (const char c : name) {
    if (c != '/' || (!clean.empty() && clean.back() != '/')) clean += c;
  }
  if (clean.ends_with('/')) clean.pop_back();
  return clean;
}

std::string join_names(std::string_view group, std::string_view name) {
  return fmt::format("{}{}{}", group, group.empty() || name.empty() ? "" : "/", name);
}

std::string parent_name(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return std::string(name.substr(0, slash == name.npos ? 0 : slash));
}

bool is_within(std::string_view name, std::string_view group) {
  return group.empty() || name == group || (name.starts_with(group) && name[group.size()] == '/');
}

std::string label_of(std::string_view file, std::string_view name) {
  return fmt::format("{}{}{}", file, name.empty() ? "" : ":", name);
}

}  // namespace nxa
