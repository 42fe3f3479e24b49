#include "formats/common/temporary_name.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <random>
#include <string_view>
#include <utility>

#include "array/fail.hpp"
#include "formats/common/descriptor.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;

/// A signal handler can take no lock and free no memory, hence a fixed table.
std::array<std::atomic<const char*>, 64> live_names;

void exchange_live_name(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : live_names) {
    const char* expected = before;
    if (slot.compare_exchange_strong(expected, after)) return;
  }
}

bool remove_tree(int parent, const char* name);

/// Returns whether all that it saw is gone.
bool remove_entries(int folder) {
  bool all_gone = true;
  alignas(dirent64) std::array<char, 1024> entries{};
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name != "." && name != ".." && !remove_tree(folder, entry->d_name)) all_gone = false;
    }
  }
  return all_gone;
}

/// As std::filesystem::remove_all, which a signal handler cannot call. Follows no symlink.
bool remove_tree(int parent, const char* name) {
  if (unlinkat(parent, name, 0) == 0 || errno == ENOENT) return true;
  // Other threads may still be writing to the folder.
  for (int attempts = 100; attempts > 0; --attempts) {
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0) return false;
    const bool emptied = remove_entries(folder);
    close(folder);
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0) return true;
    if (!emptied) return false;
  }
  return false;
}

fs::path hidden_sibling(const fs::path& destination, std::string_view ending) {
  constexpr std::size_t longest_stem = 200;  // A whole name may have 255 bytes.
  const std::string stem = destination.filename().string().substr(0, longest_stem);
  return destination.parent_path() / fmt::format(".{}{}", stem, ending);
}

bool is_named(const File& file, const fs::path& path) {
  const struct stat open = status_of(file);
  struct stat named{};
  return lstat(path.c_str(), &named) == 0 && named.st_dev == open.st_dev &&
         named.st_ino == open.st_ino;
}

File lock_file_at(const fs::path& path) {
  while (true) {
    File file = File::open(path, O_RDWR | O_CREAT | O_NOFOLLOW);
    fchmod(file.descriptor(), 0666);  // Other users may wait for it too.
    while (flock(file.descriptor(), LOCK_EX) != 0) {
      if (errno != EINTR) file.fail_to("lock");
    }
    // The run before has unlinked the file that it held, and a third may hold a new one.
    if (is_named(file, path)) return file;
  }
}

fs::path lock_name(const fs::path& destination) { return hidden_sibling(destination, ".nxa-lock"); }

}  // namespace

TemporaryName::TemporaryName(fs::path path) : path_(std::move(path)) {
  exchange_live_name(nullptr, path_.c_str());
}

TemporaryName::~TemporaryName() {
  // A folder takes long to remove, so a signal's handler must still find it meanwhile.
  struct stat status{};
  if (lstat(path_.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    remove_tree(AT_FDCWD, path_.c_str());
  }
  exchange_live_name(path_.c_str(), nullptr);
  unlink(path_.c_str());
}

void remove_temporary_files() noexcept {
  for (std::atomic<const char*>& slot : live_names) {
    if (const char* name = slot.exchange(nullptr)) remove_tree(AT_FDCWD, name);
  }
}

fs::path partial_name(const fs::path& destination) {
  std::random_device random;
  return hidden_sibling(destination, fmt::format(".{:08x}{:08x}.nxa-partial", random(), random()));
}

fs::path old_name(const fs::path& destination) { return hidden_sibling(destination, ".nxa-old"); }

FileLock::FileLock(const fs::path& destination)
    : file_(lock_file_at(lock_name(destination))), name_(lock_name(destination)) {}

}  // namespace nxa
