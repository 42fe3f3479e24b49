#include "formats/files/locator.hpp"

#include <filesystem>
#include <system_error>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/files/formats.hpp"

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

}  // namespace nxa
