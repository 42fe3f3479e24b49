#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "engine/source.hpp"

namespace nxa {

/// The most members that are open at a time.
inline constexpr int most_open_members = 16;

/// Sources that follow each other along an axis.
struct Members {
  int axis = 0;
  bool stacked = false;  ///< Whether they lack that axis, and take one index of it each.

  /// Where each starts along the axis, and last of all where they end.
  std::vector<std::int64_t> starts = {0};

  /// Called from many threads at once, and again for a member that was closed meanwhile.
  std::function<std::shared_ptr<Source>(std::size_t number)> open;
};

/// The members as one source, cast to the dtype of `traits`. If those have chunks, it reads and
/// caches whole ones, which then outlast the members that they came from.
[[nodiscard]] std::shared_ptr<Source> joined_source(SourceTraits traits, Members members);

}  // namespace nxa
