#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/storage/file_version.hpp"

namespace nxa {

class InputFile;

/// The files that one input consists of, each as it was first seen. Safe from many threads.
/// Errors name the file that has changed.
class InputVersions {
 public:
  /// For a file that nxa has opened. Throws Error if it has seen another version under that path.
  void note(const std::shared_ptr<InputFile>& file);

  /// The same for a file that is read in another way, or that is missing.
  void note(const std::filesystem::path& path, const std::optional<FileVersion>& version);

  /// Throws Error unless each file that is still open has its old bytes, and the path of each other
  /// one leads to them.
  void check() const;

  /// Throws Error unless `again`, a later opening of the input, has seen the same.
  void check_reopened(const InputVersions& again) const;

  /// The files that one array is read from. It keeps open those that are.
  struct Part {
    std::vector<std::shared_ptr<InputFile>> open_files;
    std::vector<std::pair<std::string, std::optional<FileVersion>>> others;

    /// As InputVersions::check().
    void check() const;
  };

  /// The files that `open` notes, and those that are open after it. One call runs at a time.
  [[nodiscard]] Part part_for(const std::function<void()>& open);

 private:
  struct Seen {
    std::optional<FileVersion> version;
    std::weak_ptr<InputFile> file;
  };

  Seen& enter(const std::string& path, const std::optional<FileVersion>& version);

  mutable std::mutex mutex_;
  std::map<std::string, Seen> seen_;
  std::vector<std::weak_ptr<InputFile>> files_;
  std::optional<std::vector<std::string>> noted_;  // During part_for().
};

/// Throws the Error for an input's file that is no longer what it was.
[[noreturn]] void fail_changed(std::string_view name);

/// The same, which says how it changed. Nothing stands for a missing file.
[[noreturn]] void fail_changed(std::string_view name, const std::optional<FileVersion>& before,
                               const std::optional<FileVersion>& now);

}  // namespace nxa
