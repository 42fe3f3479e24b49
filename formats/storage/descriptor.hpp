// What inputs and outputs both do with open files.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string>

#include "base/file.hpp"

namespace nxa {

/// Another descriptor for a standard stream, so that closing it leaves the stream open.
[[nodiscard]] File duplicate(int descriptor, const std::string& name);

[[nodiscard]] struct stat status_of(const File& file);

/// "/proc/self/fd/N", which opens the file even if it has no name. HDF5 needs its stdio driver for
/// such a file (H5Pset_fapl_stdio): the default one insists on resolving the link.
[[nodiscard]] std::filesystem::path path_of(const File& file);

/// Gives a pipe 1 MiB if the system allows it. Any other file stays as it is.
void enlarge_pipe(const File& file);

/// Copies from the offset of `from` to its end, to the offset of `to`. Between regular files the
/// kernel does it, and shares the blocks where the file system can.
void copy_rest(const File& from, const File& to);

}  // namespace nxa
