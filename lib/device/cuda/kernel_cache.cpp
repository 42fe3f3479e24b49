// A file holds a hash of its image, its whole key, and the image.
#include "device/cuda/kernel_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <sstream>

#include "base/fail.hpp"

namespace nxa::device::cuda {
namespace {

std::string hash_of(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

}  // namespace

KernelCache KernelCache::of_user() {
  for (const auto& [name, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", "/.cache"}}) {
    const char* top = secure_getenv(name);
    if (top != nullptr && top[0] == '/') {
      return KernelCache(fmt::format("{}{}/nxa/kernels", top, below));
    }
  }
  return KernelCache("");
}

std::string KernelCache::path_of(std::string_view key) const {
  return folder_ + "/" + hash_of(key);
}

std::string KernelCache::find(std::string_view key) const {
  if (folder_.empty()) return "";
  std::ostringstream whole;
  whole << std::ifstream(path_of(key), std::ios::binary).rdbuf();
  const std::string content = whole.str();
  const std::size_t head = hash_of("").size() + key.size();
  std::string image = content.substr(std::min(head, content.size()));
  return content.starts_with(hash_of(image).append(key)) ? image : "";
}

void KernelCache::keep(std::string_view key, std::string_view image) const {
  if (folder_.empty()) return;
  for (std::size_t end = 0; end != std::string::npos;) {
    end = folder_.find('/', end + 1);
    mkdir(folder_.substr(0, end).c_str(), S_IRWXU);
  }
  const std::string path = path_of(key);
  const std::string unfinished = fmt::format("{}.{}", path, getpid());
  std::ofstream file(unfinished, std::ios::binary);
  file << hash_of(image) << key << image;
  file.close();
  if (!file || std::rename(unfinished.c_str(), path.c_str()) != 0) unlink(unfinished.c_str());
}

}  // namespace nxa::device::cuda
