#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace nxa::device::cuda {

/// Compiled kernels in a folder, which processes may share. It only saves time, so what cannot be
/// read is not found, and what cannot be written is not kept.
class KernelCache {
 public:
  /// Without a folder it keeps nothing.
  explicit KernelCache(std::string folder) : folder_(std::move(folder)) {}

  /// In nxa/kernels under $XDG_CACHE_HOME, or else under ~/.cache.
  [[nodiscard]] static KernelCache of_user();

  /// Empty if there is none. `key` is all that the image depends on.
  [[nodiscard]] std::string find(std::string_view key) const;
  void keep(std::string_view key, std::string_view image) const;

 private:
  [[nodiscard]] std::string path_of(std::string_view key) const;

  std::string folder_;
};

}  // namespace nxa::device::cuda
