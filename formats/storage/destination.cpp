#include "formats/storage/destination.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tuple>
#include <vector>

#include "base/fail.hpp"

namespace nxa {

namespace fs = std::filesystem;

fs::path follow_symlinks(fs::path path) {
  std::error_code not_a_link;
  while (true) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
}

void refuse_if_cached(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_symlink(path, ignored)) return;
  const std::string target = fs::weakly_canonical(path, ignored).filename();
  constexpr std::size_t shortest_hash = 32;
  if (target.size() < shortest_hash ||
      target.find_first_not_of("0123456789abcdef") != target.npos) {
    return;
  }
  fail(
      "{}: it is a symlink to a file named by its hash, as in a cache, so nxa will not change it; "
      "write to another place",
      path.string());
}

bool is_mount_point(const fs::path& path) {
  struct statx status{};
  return statx(AT_FDCWD, path.c_str(), 0, STATX_TYPE, &status) == 0 && S_ISDIR(status.stx_mode) &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

bool means_no_locks(int error) {
  constexpr int kernel_not_supported = 524;  // ENOTSUPP, which network file systems let out.
  return error == ENOLCK || error == ENOSYS || error == EOPNOTSUPP || error == EINVAL ||
         error == kernel_not_supported;
}

void keep_permissions(const fs::path& from, const struct stat& status, const File& to) {
  // Only root may give a file away, and some file systems have neither owners nor modes.
  if (fchown(to.descriptor(), status.st_uid, status.st_gid) != 0) {
    std::ignore = fchown(to.descriptor(), uid_t(-1), status.st_gid);
  }
  fchmod(to.descriptor(), status.st_mode & 07777);

  constexpr const char* access_list = "system.posix_acl_access";
  std::vector<char> list(64 << 10);
  const ssize_t bytes = getxattr(from.c_str(), access_list, list.data(), list.size());
  if (bytes < 0) {
    fremovexattr(to.descriptor(), access_list);  // It may have inherited one from the folder.
  } else if (fsetxattr(to.descriptor(), access_list, list.data(), bytes, 0) != 0) {
    to.fail_to("keep its access list");
  }
}

bool is_read_only(const fs::path& path, const struct stat& status) {
  // For root, access() ignores the mode.
  return (status.st_mode & 0222) == 0 || access(path.c_str(), W_OK) != 0;
}

void check_written(const File& file) {
  const int spare = dup(file.descriptor());
  if (spare < 0 || close(spare) != 0) file.fail_to("write");
}

}  // namespace nxa
