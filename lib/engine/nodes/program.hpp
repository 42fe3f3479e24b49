#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/block.hpp"
#include "kernels/cast.hpp"
#include "kernels/step.hpp"

namespace nxa {

class Workspace;

/// Steps that run one after another over strips short enough to stay in the CPU's nearest cache.
class Program {
 public:
  /// The last step gives the result.
  Program(std::vector<Dtype> inputs, std::vector<Step> steps);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

  /// The blocks have one shape and any strides; it is fastest if they lie in C order.
  void run(Workspace& space, std::span<const ConstBlock> inputs, const Block& result) const;

  /// The same as one kernel, on the workspace's device. An input may be a constant on the host.
  void launch(Workspace& space, std::span<const ConstBlock> inputs, const Block& result) const;

 private:
  struct Kernel {
    MapKernel map = nullptr;
    std::optional<CastKernel> cast;
    int slot = 0;  ///< The strip of scratch memory for its result.
  };

  void run_rows(Workspace& space, std::span<const ConstBlock> inputs, const Block& result) const;
  void run_strip(Workspace& space, std::span<const std::byte*> values,
                 std::span<std::byte* const> slots, std::byte* result, std::int64_t count) const;
  /// `value` is one that does not fit, or "" if none is at hand.
  void report_lost_range(Workspace& space, const Step& step, const std::string& value) const;

  std::vector<Step> steps_;
  std::vector<Dtype> dtypes_;  // Of every value.
  std::vector<Kernel> kernels_;
  int slot_count_ = 0;
  int widest_ = 1;
};

}  // namespace nxa
