// The progress of a job that evaluates one array after another.
#pragma once

#include <cstdint>
#include <utility>

#include "nxa/group.hpp"
#include "nxa/options.hpp"

namespace nxa::app {

/// As decoded. Sums stay far from overflow, whatever sizes a header claims.
[[nodiscard]] std::int64_t bytes_of(const Expr& array);
[[nodiscard]] std::int64_t bytes_of(const Group& group);

/// Reports several evaluations as one.
class Stretches {
 public:
  Stretches() = default;

  /// `total` is the bytes of all of them, or 0 if that is not known.
  Stretches(Options options, std::int64_t total) : options_(std::move(options)), total_(total) {}

  /// The options for the next evaluation, which stands for `bytes` of the total.
  [[nodiscard]] Options next(std::int64_t bytes);

 private:
  Options options_;
  std::int64_t total_ = 0;
  std::int64_t passed_ = 0;
};

}  // namespace nxa::app
