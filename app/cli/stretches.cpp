#include "app/cli/stretches.hpp"

#include <algorithm>
#include <cmath>

#include "array/dtype.hpp"

namespace nxa::app {

std::int64_t bytes_of(const Expr& array) { return packed_bytes(array.dtype(), array.size()); }

std::int64_t bytes_of(const Group& group) {
  constexpr std::int64_t most = std::int64_t{1} << 61;  // Headers may claim any sizes.
  std::int64_t bytes = 0;
  for (const auto& [name, array] : group.variables) bytes = std::min(bytes + bytes_of(array), most);
  return bytes;
}

Options Stretches::next(std::int64_t bytes) {
  const std::int64_t before = std::exchange(passed_, passed_ + bytes);
  Options options = options_;
  if (!options_.on_progress) return options;
  options.on_progress = [report = options_.on_progress, before, bytes,
                         all = std::max(total_, passed_)](std::int64_t done, std::int64_t total) {
    const double share = static_cast<double>(done) / std::max(static_cast<double>(total), 1.0);
    report(before + std::llround(share * static_cast<double>(bytes)), all);
  };
  return options;
}

}  // namespace nxa::app
