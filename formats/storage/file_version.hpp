#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/file.hpp"

namespace nxa {

/// One state of one file's bytes, as far as its status tells.
///
/// A write moves the time of modification, which `cp -p` can put back, and the time of change,
/// which nothing can. But so do chmod, chown, link and rename. So that time counts unless there is
/// a trace of one of those.
class FileVersion {
 public:
  using Time = std::chrono::sys_time<std::chrono::nanoseconds>;
  using Identity = std::pair<std::uint64_t, std::uint64_t>;

  [[nodiscard]] static FileVersion of(const struct stat& status);
  [[nodiscard]] static FileVersion of(const File& file);

  /// `tag` differs for each version, if the server gives one.
  [[nodiscard]] static FileVersion of_remote(const std::string& address, std::int64_t size,
                                             const std::string& tag, Time written);

  /// Follows symlinks. Nothing if the path leads to no file.
  [[nodiscard]] static std::optional<FileVersion> at(const std::filesystem::path& path);

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Of what is the same on all hosts that see this version.
  [[nodiscard]] std::uint64_t digest() const {
    return (std::uint64_t(modified_.time_since_epoch().count()) * 1'000'003 + size_) ^ tag_;
  }

  /// The same for all versions of a file, under all its names.
  [[nodiscard]] Identity identity() const { return {device_, inode_}; }
  [[nodiscard]] bool is_same_file(const FileVersion& other) const {
    return identity() == other.identity();
  }

  /// Whether this is the file of `earlier`, with the bytes that it had then. `renamed` tells that
  /// it has lost the name that it had.
  [[nodiscard]] bool has_bytes_of(const FileVersion& earlier, bool renamed = false) const;

  /// For a file or folder of which no earlier version is known: whether it was written after
  /// `time`. If given, `peer` has the mode, owner and number of links that it had by then.
  [[nodiscard]] bool is_written_after(Time time, const FileVersion* peer = nullptr) const;

 private:
  explicit FileVersion(const struct stat& status);
  [[nodiscard]] bool has_links_and_rights_of(const FileVersion& other) const;

  dev_t device_;
  ino_t inode_;
  std::int64_t size_;
  Time modified_;
  Time changed_;
  nlink_t links_;
  mode_t mode_;
  uid_t owner_;
  gid_t group_;
  std::size_t tag_ = 0;
};

/// While this lives, the file keeps its present version for this process, which is adding to it in
/// place and may be reading it too.
class OwnAddition {
 public:
  explicit OwnAddition(const File& file);
  OwnAddition(const OwnAddition&) = delete;
  OwnAddition& operator=(const OwnAddition&) = delete;
  ~OwnAddition();

 private:
  FileVersion before_;
};

}  // namespace nxa
