// What writing a file and writing a folder both do with the path that the output takes.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "base/file.hpp"

namespace nxa {

/// The last link may dangle. There must be no loop, which stat() tells.
[[nodiscard]] std::filesystem::path follow_symlinks(std::filesystem::path path);

/// Gives `to` the owner, mode and access list of `from`, whose status is `status`.
void keep_permissions(const std::filesystem::path& from, const struct stat& status, const File& to);

/// Whether its owner or this user may not write it. A rename would ignore that.
[[nodiscard]] bool is_read_only(const std::filesystem::path& path, const struct stat& status);

/// Throws Error for a failed write that a network file system reports only on closing.
void check_written(const File& file);

}  // namespace nxa
