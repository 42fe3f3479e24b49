#pragma once

#include <string>

#include "device/cuda/api.hpp"

namespace nxa::device::cuda {

/// NVRTC, which needs neither a GPU nor its driver. Thread-safe.
class Compiler {
 public:
  /// The newest one whose code a driver for this major version of CUDA can run, and that still
  /// knows `architecture` or an older one. Throws Error if none can be loaded.
  Compiler(int newest_version, int architecture);

  struct Output {
    std::string image;  ///< What cuModuleLoadData takes; empty if the source has errors.
    std::string log;
  };

  /// Compiles the dialect of device/driver.hpp for an architecture such as 90: to machine code,
  /// or for a card that is newer than the compiler to PTX, which its driver finishes.
  [[nodiscard]] Output compile(const std::string& source, int architecture) const;

  /// All that an image depends on beside its source and architecture.
  [[nodiscard]] std::string recipe() const;

 private:
  void check(Status status) const;
  [[nodiscard]] int nearest_known(int architecture) const;

  NvrtcApi api_;
};

}  // namespace nxa::device::cuda
