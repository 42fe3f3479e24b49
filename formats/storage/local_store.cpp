// A folder of the local file system as a store.
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/storage/external.hpp"
#include "formats/storage/file_blob.hpp"
#include "formats/storage/local_store.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;

/// A server stamps files by its own clock, so one that was just written may seem to be from later.
std::chrono::seconds clock_allowance(const File& folder) {
  constexpr std::array<std::uint32_t, 6> local{EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
                                               BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                               TMPFS_MAGIC,       OVERLAYFS_SUPER_MAGIC};
  struct statfs system{};
  const bool is_local = fstatfs(folder.descriptor(), &system) == 0 &&
                        std::ranges::count(local, std::uint32_t(system.f_type)) > 0;
  return std::chrono::seconds(is_local ? 0 : 2);
}

class LocalStore final : public Store {
 public:
  LocalStore(const fs::path& folder, std::string name, bool allow_external)
      : folder_(folder),
        name_(std::move(name)),
        root_(File::open(folder, O_PATH | O_DIRECTORY)),
        allow_external_(allow_external),
        opened_at_(std::chrono::system_clock::now() + clock_allowance(root_)) {
    while (name_.size() > 1 && name_.ends_with('/')) name_.pop_back();
  }

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] std::string address(const std::string& key) const override { return folder_ / key; }
  [[nodiscard]] ReadPrice price() const override { return {}; }
  [[nodiscard]] FileVersion::Time opened_at() const override { return opened_at_; }

  [[nodiscard]] StoreItem find(const std::string& key) const override {
    const std::string path = address(key);
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) return {};
    const bool is_link = S_ISLNK(status.st_mode);
    if (is_link && stat(path.c_str(), &status) != 0) return {.is_link = true};
    StoreItem item{StoreItem::Kind::other, is_link, FileVersion::of(status)};
    if (S_ISREG(status.st_mode)) item.kind = StoreItem::Kind::blob;
    if (S_ISDIR(status.st_mode)) item.kind = StoreItem::Kind::folder;
    return item;
  }

  [[nodiscard]] std::unique_ptr<Blob> open(const std::string& key) const override {
    // Without O_NONBLOCK, a FIFO would wait for a writer.
    open_how how{.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                 .resolve = RESOLVE_NO_SYMLINKS};
    const auto descriptor = syscall(SYS_openat2, root_.descriptor(), key.c_str(), &how, sizeof how);
    if (descriptor < 0) {
      if (errno == ENOENT || errno == ENOTDIR || is_absent_behind_links(key)) return nullptr;
      return std::make_unique<FileBlob>(File::open(address(key), O_RDONLY));
    }
    File file(int(descriptor), join_names(name_, key));
    if (!S_ISREG(status_of(file).st_mode)) fail("{}: it is not a regular file", file.name());
    return std::make_unique<FileBlob>(std::move(file));
  }

  [[nodiscard]] std::unique_ptr<Blob> hold(const std::string& folder) const override {
    return std::make_unique<FileBlob>(File::open(address(folder), O_PATH | O_DIRECTORY));
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    return list_if(folder, [](std::string_view) { return true; });
  }

  [[nodiscard]] std::vector<std::string> list_if(
      const std::string& folder,
      const std::function<bool(std::string_view)>& wanted) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(address(folder), error)) {
      std::string name = entry.path().filename();
      if (wanted(name)) names.push_back(std::move(name));
    }
    if (error) fail("{}: cannot list the folder: {}", join_names(name_, folder), error.message());
    std::ranges::sort(names);
    return names;
  }

  bool walk(const std::string& folder, const VisitBlob& visit) const override {
    std::error_code error;
    const auto options = fs::directory_options::skip_permission_denied;
    for (const auto& entry : fs::recursive_directory_iterator(address(folder), options, error)) {
      if (!entry.is_regular_file(error)) continue;
      const std::uintmax_t bytes = entry.file_size(error);
      if (!error) visit(entry.path().filename().native(), std::int64_t(bytes));
    }
    return true;
  }

 private:
  /// Throws Error if the links lead where they must not.
  [[nodiscard]] bool is_absent_behind_links(const std::string& key) const {
    if (find_external(folder_ / "", key, allow_external_)) return false;

    // Data that has yet to be fetched, as with git-annex, must not pass for absent.
    fs::path above = folder_;
    for (const fs::path& part : fs::path(key)) {
      above /= part;
      std::error_code error;
      if (fs::status(above, error).type() != fs::file_type::not_found) continue;
      if (fs::is_symlink(above, error)) fail("{}: it is a symlink to nothing", above.string());
      return true;
    }
    return false;
  }

  fs::path folder_;
  std::string name_;
  File root_;
  bool allow_external_;
  FileVersion::Time opened_at_;
};

}  // namespace

std::shared_ptr<const Store> open_local_store(const std::string& folder, std::string name,
                                              bool allow_external) {
  return std::make_shared<LocalStore>(folder, std::move(name), allow_external);
}

}  // namespace nxa
