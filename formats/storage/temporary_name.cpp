#include "formats/storage/temporary_name.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <random>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/storage/descriptor.hpp"
#include "formats/storage/destination.hpp"
#include "formats/storage/interruption.hpp"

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

bool is_same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/// Removes a file, a symlink or an empty folder. Returns whether it is gone.
bool remove_leaf(int parent, const char* name) {
  return unlinkat(parent, name, 0) == 0 || errno == ENOENT ||
         unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

int open_folder(int parent, const char* name) {
  return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

bool remove_entries(int& folder);

/// Closes `parent` meanwhile, so that two descriptors do at any depth. It is -1 afterwards if the
/// way back led elsewhere.
bool empty_subfolder(int& parent, const char* name) {
  struct stat before{};
  struct stat after{};
  const off_t position = lseek(parent, 0, SEEK_CUR);
  int folder = fstat(parent, &before) == 0 ? open_folder(parent, name) : -1;
  if (folder < 0) return false;
  close(parent);
  const bool emptied = remove_entries(folder);
  parent = open_folder(folder, "..");
  close(folder);
  if (fstat(parent, &after) != 0 || !is_same_file(before, after)) close(std::exchange(parent, -1));
  return lseek(parent, position, SEEK_SET) >= 0 && emptied;
}

/// Returns false if something that it saw cannot be removed.
bool remove_entries(int& folder) {
  bool all_can_go = true;
  alignas(dirent64) std::array<char, 1024> entries{};
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name == "." || name == ".." || remove_leaf(folder, entry->d_name)) continue;
      if (!empty_subfolder(folder, entry->d_name)) all_can_go = false;
      remove_leaf(folder, entry->d_name);
    }
  }
  return all_can_go;
}

/// As std::filesystem::remove_all, which a signal handler cannot call. Follows no symlink.
void remove_tree(const char* path) {
  // Other threads may still be writing to the folder.
  for (int attempts = 100; attempts > 0 && !remove_leaf(AT_FDCWD, path); --attempts) {
    int folder = open_folder(AT_FDCWD, path);
    if (folder < 0) return;
    const bool may_succeed = remove_entries(folder);
    close(folder);
    if (!may_succeed) return;
  }
}

fs::path hidden_sibling(const fs::path& destination, std::string_view ending) {
  constexpr std::size_t longest_stem = 200;  // A whole name may have 255 bytes.
  std::string stem = destination.filename().string();
  // Some file systems refuse half a UTF-8 character.
  stem.resize(character_start(stem, std::min(stem.size(), longest_stem)));
  const fs::path folder = is_mount_point(destination) ? destination : destination.parent_path();
  return folder / fmt::format(".{}{}", stem, ending);
}

/// Tells this process's partial names from those of others.
const std::string& own_partial_ending() {
  static const std::string ending = fmt::format("{:08x}{}", std::random_device()(), partial_ending);
  return ending;
}

bool is_named(const File& file, const fs::path& path) {
  struct stat named{};
  return lstat(path.c_str(), &named) == 0 && is_same_file(named, status_of(file));
}

}  // namespace

bool is_bookkeeping(std::string_view name) {
  return name.ends_with(partial_ending) || name.ends_with(old_ending) ||
         name.ends_with(lock_ending) || name == "lost+found";
}

TemporaryName::TemporaryName(fs::path path) : path_(std::move(path)) {
  exchange_live_name(nullptr, path_.c_str());
}

TemporaryName::~TemporaryName() {
  const Uninterrupted step;
  remove_tree(path_.c_str());
  exchange_live_name(path_.c_str(), nullptr);
}

void remove_temporary_files() noexcept {
  for (std::atomic<const char*>& slot : live_names) {
    if (const char* name = slot.exchange(nullptr)) remove_tree(name);
  }
}

fs::path partial_name(const fs::path& destination) {
  std::random_device random;
  return hidden_sibling(destination, fmt::format(".{:08x}{}", random(), own_partial_ending()));
}

bool is_unfinished_output(const fs::path& path) {
  return std::any_of(path.begin(), path.end(), [](const fs::path& part) {
    return part.native().ends_with(partial_ending) &&
           !part.native().ends_with(own_partial_ending());
  });
}

fs::path old_name(const fs::path& destination) { return hidden_sibling(destination, old_ending); }

FileLock::FileLock(const fs::path& destination, std::string name)
    : destination_name_(std::move(name)) {
  const fs::path path = hidden_sibling(destination, lock_ending);
  while (!try_to_take(path)) std::ignore = take(LOCK_EX);
}

void FileLock::require_held() const {
  if (refusal_ == 0) return;
  fail("{}: adding to it needs a lock, which its file system does not give: {}", destination_name_,
       std::generic_category().message(refusal_));
}

bool FileLock::try_to_take(const fs::path& path) {
  const Uninterrupted step;
  const std::string action = "open its lock, " + path.string();
  file_.reset();
  file_.emplace(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666),
                destination_name_);
  if (file_->descriptor() < 0) file_->fail_to(action);
  fchmod(file_->descriptor(), 0666);  // Other users may wait for it too.
  // The run before has unlinked the file that it held, and a third may hold a new one.
  if (!take(LOCK_EX | LOCK_NB) || !is_named(*file_, path)) return false;
  name_.emplace(path);
  return true;
}

/// Returns false if another run holds it, and `operation` does not wait.
bool FileLock::take(int operation) {
  refusal_ = 0;
  while (refusal_ == 0 && flock(file_->descriptor(), operation) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (means_no_locks(errno)) {
      refusal_ = errno;
    } else if (errno != EINTR) {
      file_->fail_to("lock");
    }
  }
  return true;
}

}  // namespace nxa
