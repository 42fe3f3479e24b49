// The names that nxa puts beside an output while it writes. They are hidden, and end in
// ".nxa-partial", ".nxa-old" or ".nxa-lock", so that what `kill -9` leaves is never mistaken for
// data. They lie inside an output that is a mount point.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace nxa {

inline constexpr std::string_view partial_ending = ".nxa-partial";
inline constexpr std::string_view old_ending = ".nxa-old";
inline constexpr std::string_view lock_ending = ".nxa-lock";

/// Whether a name in a folder is one of those, or the file system's own.
[[nodiscard]] bool is_bookkeeping(std::string_view name);

/// A file, or a folder with all in it, that the destructor or remove_temporary_files() removes.
class TemporaryName {
 public:
  explicit TemporaryName(std::filesystem::path path);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Removes every TemporaryName. For the handler of a signal that ends the process.
void remove_temporary_files() noexcept;

/// A fresh name for the file that will become `destination`.
[[nodiscard]] std::filesystem::path partial_name(const std::filesystem::path& destination);

/// Whether `path` has such a name, or lies in a folder that has, and is not this process's own.
[[nodiscard]] bool is_unfinished_output(const std::filesystem::path& path);

/// Where a store waits while the new one takes its place, if the two cannot be swapped.
[[nodiscard]] std::filesystem::path old_name(const std::filesystem::path& destination);

/// The sole right, among nxa's runs, to change `destination`, which need not exist. The lock is on
/// a file beside it, so it neither hinders readers nor is lost when the destination is replaced.
class FileLock {
 public:
  /// Waits for the run that holds it. `name` is for messages.
  FileLock(const std::filesystem::path& destination, std::string name);

  /// Throws Error if the file system has no locks. Only a run that adds must insist on them: where
  /// none can add, none has an array to lose.
  void require_held() const;

 private:
  [[nodiscard]] bool try_to_take(const std::filesystem::path& path);
  [[nodiscard]] bool take(int operation);

  std::string destination_name_;
  int refusal_ = 0;  // The errno of a file system without locks.
  std::optional<File> file_;
  std::optional<TemporaryName> name_;  // Goes first, while the lock is still held.
};

}  // namespace nxa
