#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "base/file.hpp"
#include "formats/storage/file_version.hpp"
#include "formats/storage/temporary_name.hpp"
#include "formats/storage/write_options.hpp"

namespace nxa {

namespace remote {
class Upload;
}

/// How a format writes its bytes.
struct WriteStyle {
  bool seeks = false;  ///< Whether it cannot write them in order.
  bool text = false;   ///< Whether they may go to a terminal.

  /// Whether, when adding, it starts with an empty file and copies what it keeps by itself.
  bool rewrites = false;

  /// Whether what it writes in order is only fit for a pipe.
  bool streams_otherwise = false;
};

/// One file being written, all or nothing: the bytes go to a file beside the destination, which
/// takes its place in commit(). Where the file system can, that file has no name until then, so
/// nothing is left of it however the process ends.
///
/// Standard output ("-"), devices and FIFOs are written directly, or from a file in $TMPDIR if the
/// format seeks. So is S3, as one upload that commit() completes.
class OutputFile {
 public:
  /// Throws Error if the destination is a folder or read-only, or exists and may be neither
  /// replaced nor added to. When adding, it waits until no other run is changing that file.
  OutputFile(const std::filesystem::path& path, const WriteOptions& options, WriteStyle style);

  /// Where to write. It is named for the destination, and can be read too unless it is sequential.
  [[nodiscard]] const File& file() const { return file_; }

  /// Whether file() cannot seek. Never so for a format that does.
  [[nodiscard]] bool sequential() const { return destination_.empty() && !stream_ && !is_staged_; }

  /// Whether there is a file to add to. Then file() starts as its copy, or in place is that file
  /// itself, unless the format rewrites. Otherwise it starts empty.
  [[nodiscard]] bool is_copy() const { return is_copy_; }

  /// A path under which a library can open file(), as described for path_of(). The library must
  /// close it before commit().
  [[nodiscard]] std::filesystem::path path() const;

  /// Waits for any run that is changing the file that this one replaces.
  void commit();

 private:
  void use_stream(File stream, WriteStyle style);
  void use_upload(const WriteOptions& options, WriteStyle style);
  void complete_upload();
  void create_beside_destination(bool needs_name);
  void take_lock();
  void take_over_existing(const WriteOptions& options);
  void check_replacement() const;
  [[nodiscard]] int link_as(const std::filesystem::path& name) const;
  [[nodiscard]] bool publish_as_new();
  void replace();

  File file_;
  std::optional<File> stream_;         // Where a spooled `file_` goes.
  std::filesystem::path destination_;  // With symlinks followed; empty for a stream.
  std::shared_ptr<const FileLock> lock_;
  std::optional<TemporaryName> temporary_;
  std::optional<OwnAddition> own_addition_;
  std::function<void(const Replacement&)> check_;
  std::shared_ptr<remote::Upload> upload_;
  std::string uploaded_to_;
  bool is_staged_ = false;  // Whether the upload waits in `file_`.
  bool may_replace_ = false;
  bool is_copy_ = false;
  bool in_place_ = false;
};

}  // namespace nxa
