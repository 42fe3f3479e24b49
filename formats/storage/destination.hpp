// What writing a file and writing a folder both do with the path that the output takes.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "base/file.hpp"

namespace nxa {

/// The last link may dangle. There must be no loop, which stat() tells.
[[nodiscard]] std::filesystem::path follow_symlinks(std::filesystem::path path);

/// Throws Error if `path` is a symlink to a file named by its hash, as in Hugging Face's cache.
/// Other links may share that file, and its name would become false.
void refuse_if_cached(const std::filesystem::path& path);

/// Whether it is a folder on which a file system is mounted.
[[nodiscard]] bool is_mount_point(const std::filesystem::path& path);

/// Whether that errno of flock(2) says that the file system has no such locks.
[[nodiscard]] bool means_no_locks(int error);

/// Gives `to` the owner, mode and access list of `from`, whose status is `status`.
void keep_permissions(const std::filesystem::path& from, const struct stat& status, const File& to);

/// Whether its owner or this user may not write it. A rename would ignore that.
[[nodiscard]] bool is_read_only(const std::filesystem::path& path, const struct stat& status);

/// Throws Error for a failed write that a network file system reports only on closing.
void check_written(const File& file);

}  // namespace nxa
