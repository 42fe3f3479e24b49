// The jobs with which reductions and scans take a long axis in many blocks.
#pragma once

#include <memory>
#include <vector>

#include "engine/nodes/reduce.hpp"
#include "engine/run/job.hpp"

namespace nxa {

/// Writes the scan of its one root to the sink. If that is sequential, blocks take the axes after
/// the scanned one whole.
[[nodiscard]] std::unique_ptr<Job> scan_job(const ScanNode& node, const Dims& domain,
                                            std::shared_ptr<Sink> sink);

struct ReduceOutput {
  std::shared_ptr<const ReduceNode> node;
  std::shared_ptr<Sink> sink;  ///< Takes any box.
};

/// Reduces each of its roots, along the same axes and at the same site, into an output.
[[nodiscard]] std::unique_ptr<Job> reduce_job(std::vector<ReduceOutput> outputs);

}  // namespace nxa
