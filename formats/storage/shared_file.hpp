// An output that several hosts write to, each its own bytes.
#pragma once

#include <fcntl.h>

#include <optional>
#include <string>

#include "base/file.hpp"

namespace nxa {

/// Under which the others can open it. Nothing if it has no name.
[[nodiscard]] std::optional<std::string> shared_path(const File& file);

/// `name` is the output's, and `flags` are those of open(2).
[[nodiscard]] File open_shared(const std::string& path, const std::string& name, int flags);

/// Lives while a rank writes. Linux's NFS client widens a write to its cached page, and so would
/// undo a neighbour's, unless a part of the file is locked. So this locks a byte far past the end.
class FileSharing {
 public:
  /// `file` must outlive it.
  FileSharing(const File& file, int rank);
  FileSharing(const FileSharing&) = delete;
  FileSharing& operator=(const FileSharing&) = delete;
  ~FileSharing();

  /// Throws Error unless all that this rank wrote has reached the file's server.
  void finish() const;

 private:
  void lock_as(short type) const;

  const File& file_;
  int rank_;
};

}  // namespace nxa
