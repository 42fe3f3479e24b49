#include "formats/storage/descriptor.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <vector>

namespace nxa {
namespace {

constexpr int pipe_bytes = 1 << 20;

}  // namespace

File duplicate(int descriptor, const std::string& name) {
  File file(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), name);
  if (file.descriptor() < 0) file.fail_to("open");
  return file;
}

struct stat status_of(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) file.fail_to("examine");
  return status;
}

std::filesystem::path path_of(const File& file) {
  return "/proc/self/fd/" + std::to_string(file.descriptor());
}

void enlarge_pipe(const File& file) {
  const int bytes = fcntl(file.descriptor(), F_GETPIPE_SZ);
  if (bytes > 0 && bytes < pipe_bytes) fcntl(file.descriptor(), F_SETPIPE_SZ, pipe_bytes);
}

void copy_rest(const File& from, const File& to) {
  constexpr std::size_t most_bytes = std::size_t{1} << 30;
  while (copy_file_range(from.descriptor(), nullptr, to.descriptor(), nullptr, most_bytes, 0) > 0) {
  }
  // This copies what the kernel would not, and finds out which file is to blame for an error.
  std::vector<std::byte> buffer(pipe_bytes);
  while (const std::size_t bytes = from.read(buffer)) to.write(std::span(buffer).first(bytes));
}

}  // namespace nxa
