// Choosing some of a file's arrays by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/files/input.hpp"

namespace nxa {

/// Whether the shell pattern `glob`, whose `*` crosses '/', fits an object's full `name` or its
/// name counted from the group `top`. A pattern with a leading '/' fits only the full name.
[[nodiscard]] bool matches(const std::string& glob, const std::string& name, std::string_view top);

/// The names that fit one of `include`, or any if there is none, and none of `exclude`.
struct Selection {
  std::vector<std::string> include;
  std::vector<std::string> exclude;

  [[nodiscard]] bool takes_all() const { return include.empty() && exclude.empty(); }
  [[nodiscard]] bool takes(const Input& input, const std::string& name) const;

  /// What it takes of the input's `contents`, with the groups that hold that and the empty groups
  /// that it takes. Throws as require_matches().
  [[nodiscard]] Contents of(const Input& input, Contents contents) const;

  /// Throws Error, which calls it `flag`, if one of `include` fits nothing in `contents`.
  void require_matches(const Input& input, const Contents& contents,
                       std::string_view flag = "--include") const;

  /// As of(), but the patterns need not fit anything.
  [[nodiscard]] Contents filter(const Input& input, Contents contents) const;
};

}  // namespace nxa
