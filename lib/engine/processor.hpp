#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kernels/block.hpp"
#include "kernels/index.hpp"
#include "kernels/reduce.hpp"
#include "kernels/scan.hpp"
#include "nxa/device.hpp"

namespace nxa {

/// The kernels of the host or of one device, so that a node is written once for both. Each is as
/// its namesake in lib/kernels, on memory that lies there. A device's run in the order of the
/// calls, and may not be done when they return.
class Processor {
 public:
  explicit Processor(Device site) : site_(site) {}

  void copy(const ConstBlock& from, const Block& to) const;
  void zero(std::byte* to, std::int64_t bytes) const;
  void add(const ConstBlock& from, const Block& to) const;

  /// Between a dense block and the whole bytes that its sub-byte elements fill.
  void pack(const ConstBlock& from, std::byte* packed) const;
  void unpack(const std::byte* packed, const Block& to) const;

  void gather(const ConstBlock& from, int axis, std::int64_t first, const ConstBlock& indices,
              const Block& to) const;
  void scatter(ScatterOp op, const ConstBlock& from, int axis, std::int64_t first,
               const ConstBlock& indices, const Block& to) const;

  /// `scratch` is the host's.
  void multiply(const ConstBlock& a, const ConstBlock& b, const Block& to, bool add,
                std::byte* scratch) const;

  [[nodiscard]] std::unique_ptr<Accumulator> accumulator(const Reduction& reduction,
                                                         Dtype dtype) const;
  [[nodiscard]] std::unique_ptr<Scanner> scanner(ReduceOp op, Dtype dtype) const;

 private:
  Device site_;
};

}  // namespace nxa
