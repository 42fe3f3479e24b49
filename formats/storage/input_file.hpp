#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/file.hpp"
#include "formats/storage/byte_source.hpp"
#include "formats/storage/byte_stream.hpp"
#include "formats/storage/input_versions.hpp"
#include "formats/storage/record_cache.hpp"
#include "formats/storage/store.hpp"

namespace nxa {

/// What a format reads from: a blob, a folder, or a stream such as a pipe.
///
/// All are read by offset. A stream only goes forward, on one thread at a time: reading passes over
/// the bytes before the offset, and they are gone. Failures throw Error, starting with the name.
class InputFile final : public ByteSource {
 public:
  /// The path may be an address of remote/url.hpp. "-" is standard input, from its current offset
  /// on. A terminal is refused.
  explicit InputFile(const std::filesystem::path& path);

  /// Of a temporary file, which messages call `name`.
  InputFile(std::string name, const File& temporary);

  /// The stream that `decoded` makes of the bytes of `outer`, whose name and path it takes.
  InputFile(std::shared_ptr<InputFile> outer, std::unique_ptr<ByteStream> decoded);

  /// For messages: the path, or "standard input".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// A folder reads as a file of no bytes.
  [[nodiscard]] bool is_folder() const { return !blob_ && !stream_; }
  [[nodiscard]] bool is_stream() const override { return stream_ != nullptr; }
  [[nodiscard]] ReadPrice price() const override { return blob_ ? blob_->price() : ReadPrice(); }

  /// What a folder holds.
  [[nodiscard]] std::shared_ptr<const Store> store(bool allow_external) const {
    return open_store(path_, name_, allow_external);
  }

  /// Whether its path is a URL.
  [[nodiscard]] bool is_remote() const;

  /// False for standard input and pipes, spooled or not.
  [[nodiscard]] bool has_folder() const { return has_folder_; }

  /// The bytes that it had when it was opened or spooled; of a stream, those that have come so far.
  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Learns the size of a file that has grown since.
  void update_size() { size_ = blob_->size(); }

  /// `count` bytes from `offset` on, fewer at the end. Passes over nothing, so a stream keeps all
  /// up to their end in memory.
  [[nodiscard]] std::string peek(std::int64_t offset, std::int64_t count);

  void read(std::int64_t offset, std::span<std::byte> to) override;
  void reach(std::int64_t offset) override;
  void read_to_end() override;

  /// Whether it is a stream of which nothing is gone yet.
  [[nodiscard]] bool can_spool() const { return is_stream() && position() == 0; }

  /// Turns a stream, of which nothing is gone yet, into a file in $TMPDIR.
  void spool();

  /// The same for any stream. Offsets stay as they were, and what is gone must not be read.
  void spool_rest();

  /// Calls `read`, and returns a file in $TMPDIR with all of the stream that has come by then. The
  /// stream, of which nothing may be gone yet, stays one.
  [[nodiscard]] std::shared_ptr<InputFile> keep_start(const std::function<void()>& read);

  /// A path under which a library can open the same bytes and seek in them, while this lives.
  /// Copies them to $TMPDIR if it must. Without a folder, it is a path as described for path_of().
  [[nodiscard]] std::filesystem::path seekable_path();

  /// As it was opened. Nothing for a folder or a stream, spooled or not.
  [[nodiscard]] const std::optional<FileVersion>& version() const { return version_; }

  /// Those of all the files of the input that this is, or is a part of.
  [[nodiscard]] const std::shared_ptr<InputVersions>& versions() const { return versions_; }

  /// Opens another file of the same input. Throws Error if that has changed since its first
  /// opening.
  [[nodiscard]] std::shared_ptr<InputFile> open_part(const std::filesystem::path& path) const;

  /// Throws Error if it has been written to since it was opened. It may have lost its name.
  void check_unchanged();

  /// For a format whose files other runs add to: such a write passes if `has_old_part` says so.
  void allow_additions(std::function<bool(InputFile&)> has_old_part) {
    has_old_part_ = std::move(has_old_part);
  }

  [[nodiscard]] RecordCaches& record_caches() const { return *record_caches_; }

 private:
  /// Where a stream's next byte is, which lies in `peeked_` unless that is empty.
  [[nodiscard]] std::int64_t position() const { return size_ - std::ssize(peeked_); }
  [[nodiscard]] std::size_t receive(std::span<std::byte> to);
  void require_ahead(std::int64_t offset);
  [[nodiscard]] bool pass_to(std::int64_t offset);
  [[noreturn]] void fail_cut_off(std::int64_t needed) const;

  std::filesystem::path path_;
  std::string name_;
  std::unique_ptr<const Blob> blob_;  // Null for a folder or a stream.
  std::shared_ptr<InputFile> outer_;  // Stays open, so that it is checked as any open input.
  std::unique_ptr<ByteStream> stream_;
  bool has_folder_ = false;
  std::int64_t size_ = 0;
  std::string peeked_;
  std::optional<File> kept_start_;

  std::optional<FileVersion> version_;
  std::shared_ptr<InputVersions> versions_ = std::make_shared<InputVersions>();
  std::function<bool(InputFile&)> has_old_part_;
  std::filesystem::path opened_as_;  // Its path in the file system, even as standard input.
  std::optional<File> copy_;         // For seekable_path().
  std::unique_ptr<RecordCaches> record_caches_ = std::make_unique<RecordCaches>();
};

}  // namespace nxa
