#include "base/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/fail.hpp"

namespace nxa {
namespace {

/// Repeats `step(done)`, a read or write, until `total` bytes are done or it gives 0.
template <class Step>
std::size_t transfer_all(const File& file, std::string_view action, std::size_t total, Step step) {
  std::size_t done = 0;
  while (done < total) {
    const ssize_t moved = step(done);
    if (moved == 0) break;
    if (moved < 0 && errno == EAGAIN) {
      // Another process that shares a pipe or a terminal may have made it non-blocking.
      pollfd ready{.fd = file.descriptor(), .events = short(action == "read" ? POLLIN : POLLOUT)};
      if (poll(&ready, 1, /*timeout=*/-1) >= 0) continue;
    }
    if (moved < 0 && errno != EINTR) file.fail_to(action);
    if (moved > 0) done += moved;
  }
  return done;
}

}  // namespace

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      take_(std::move(other.take_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  std::swap(take_, other.take_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::open(const std::filesystem::path& path, int flags) {
  File file(-1, path.string());
  file.descriptor_ = TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (file.descriptor_ < 0) file.fail_to("open");
  return file;
}

File File::diverted(std::string name, Take take) {
  File file(-1, std::move(name));
  file.take_ = std::move(take);
  return file;
}

std::string temporary_folder() {
  const char* variable = std::getenv("TMPDIR");
  return variable != nullptr && *variable != '\0' ? variable : "/tmp";
}

File File::temporary() {
  const std::string folder = temporary_folder();
  File file(-1, fmt::format("a temporary file in {} ($TMPDIR)", folder));
  file.descriptor_ = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (file.descriptor_ >= 0) return file;

  // On a file system that lacks those, such as NFS, it has a name for an instant.
  std::string path = folder + "/nxa-XXXXXX";
  file.descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (file.descriptor_ < 0) file.fail_to("create");
  unlink(path.c_str());
  return file;
}

std::int64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_to("examine");
  return status.st_size;
}

void File::read_at(std::int64_t offset, std::span<std::byte> to) const {
  const std::size_t got = transfer_all(*this, "read", to.size(), [&](std::size_t done) {
    return pread(descriptor_, to.data() + done, to.size() - done, offset + std::int64_t(done));
  });
  if (got < to.size()) {
    fail("{}: the file is cut off: it has {} bytes, but needs {}", name_, size(),
         offset + std::ssize(to));
  }
}

void File::write_at(std::int64_t offset, std::span<const std::byte> from) const {
  // A write locks the file, so a long one would keep the other threads waiting.
  constexpr std::size_t piece = 1 << 20;
  const std::size_t put = transfer_all(*this, "write", from.size(), [&](std::size_t done) {
    const std::int64_t at = offset + std::int64_t(done);
    const std::size_t rest = from.size() - done;
    return pwrite(descriptor_, from.data() + done, rest <= piece ? rest : piece - at % piece, at);
  });
  if (put < from.size()) fail("{}: cannot write: it takes no more bytes", name_);
}

std::size_t File::read(std::span<std::byte> to) const {
  return transfer_all(*this, "read", to.size(), [&](std::size_t done) {
    return ::read(descriptor_, to.data() + done, to.size() - done);
  });
}

void File::write(std::span<const std::byte> from) const {
  if (take_) return take_(from);
  const std::size_t put = transfer_all(*this, "write", from.size(), [&](std::size_t done) {
    return ::write(descriptor_, from.data() + done, from.size() - done);
  });
  if (put < from.size()) fail("{}: cannot write: it takes no more bytes", name_);
}

void File::reserve(std::int64_t bytes) const {
  const std::int64_t had = size();
  if (bytes <= had || TEMP_FAILURE_RETRY(fallocate(descriptor_, 0, had, bytes - had)) == 0) return;
  if (errno != EOPNOTSUPP || TEMP_FAILURE_RETRY(ftruncate(descriptor_, bytes)) != 0)
    fail_to("write");
}

void File::fail_to(std::string_view action) const {
  fail("{}: cannot {}: {}", name_, action, std::generic_category().message(errno));
}

}  // namespace nxa
