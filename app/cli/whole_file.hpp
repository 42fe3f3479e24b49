// What the commands that look at every array of a file share.
#pragma once

#include <optional>

#include "app/cli/job.hpp"

namespace nxa::app {

/// Applies -e, with the arrays of --with, to one array after another.
class EachArray {
 public:
  struct Result {
    Expr values;
    bool computed = false;  ///< From the array's values, which has warned if they are packed.
  };

  /// Parses the pipeline and opens those arrays.
  EachArray(const Arguments& arguments, const Options& options);

  /// The array itself without -e. Errors name the array.
  [[nodiscard]] Result operator()(const OpenArray& array) const;

 private:
  std::optional<BoundPipeline> pipeline_;
};

/// Throws Error if `contents` has numbers that nxa cannot read.
void require_readable(const Input& input, const Contents& contents);

}  // namespace nxa::app
