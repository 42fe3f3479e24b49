#include "formats/storage/shared_file.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/fail.hpp"
#include "formats/storage/descriptor.hpp"
#include "formats/storage/destination.hpp"

namespace nxa {

std::optional<std::string> shared_path(const File& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || status.st_nlink == 0) return std::nullopt;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::read_symlink(path_of(file), error);
  // NFS keeps a removed file under such a name.
  if (error || path.filename().native().starts_with(".nfs")) return std::nullopt;
  return path.string();
}

File open_shared(const std::string& path, const std::string& name, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT) {
    fail(
        "{}: this rank does not see what rank 0 writes; an output needs a shared file system or S3",
        name);
  }
  if (descriptor < 0) File(-1, name).fail_to("write");
  return {descriptor, name};
}

FileSharing::FileSharing(const File& file, int rank) : file_(file), rank_(rank) {
  lock_as(F_WRLCK);
}

FileSharing::~FileSharing() { lock_as(F_UNLCK); }

void FileSharing::finish() const { check_written(file_); }

/// A file system that refuses, such as Lustre by default, keeps its caches coherent by itself.
void FileSharing::lock_as(short type) const {
  struct flock byte{
      .l_type = type, .l_whence = SEEK_SET, .l_start = INT64_MAX / 2 + rank_, .l_len = 1};
  fcntl(file_.descriptor(), F_OFD_SETLK, &byte);
}

}  // namespace nxa
