#include "formats/files/locator.hpp"

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/files/formats.hpp"
#include "formats/storage/remote/url.hpp"
#include "formats/storage/store.hpp"
#include "nxa/io.hpp"

namespace nxa {
namespace {

/// A hub denies what it does not have. Any other failure comes again for the part before the colon.
bool is_taken_with_colon(const std::string& text) try {
  return is_taken(text);
} catch (const Error&) {
  return false;
}

}  // namespace

Locator split_at_colon(std::string_view given) {
  if (given.empty()) fail("a file's name is empty");
  const std::string text = remote::without_secrets(given);
  const bool is_url = remote::is_url(text);
  const std::size_t first = text.find(':', is_url ? text.find('/', text.find("//") + 2) : 0);
  const auto split_after = [&](const auto& ends_path) -> std::optional<Locator> {
    for (auto colon = first; colon != text.npos; colon = text.find(':', colon + 1)) {
      const std::string path = text.substr(0, colon);
      if (!ends_path(path)) continue;
      if (colon + 1 == text.size()) {
        fail("{}: the name after the colon is empty; give one, or leave the colon out", path);
      }
      return Locator{path, clean_name(text.substr(colon + 1))};
    }
    return std::nullopt;
  };
  const auto has_suffix = [](const std::string& path) {
    return format_of_input_suffix(path) != nullptr;
  };
  // A server is asked only where no suffix tells.
  if (const auto told = is_url ? split_after(has_suffix) : std::nullopt) return *told;
  if (first == text.npos || is_taken_with_colon(text)) return {text};
  return split_after([&](const std::string& path) {
           return path == "-" || has_suffix(path) || is_taken(path);
         })
      .value_or(Locator{text});
}

std::string without_secrets(std::string_view text) { return remote::without_secrets(text); }

}  // namespace nxa
