#include "formats/storage/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "formats/storage/descriptor.hpp"
#include "formats/storage/file_blob.hpp"
#include "formats/storage/remote/remote.hpp"
#include "formats/storage/replace_contents.hpp"
#include "formats/storage/temporary_name.hpp"

namespace nxa {
namespace {

bool names_a_descriptor(const std::filesystem::path& path) {
  return path == "-" || path == "/dev/stdin" || path.parent_path() == "/dev/fd" ||
         path.parent_path() == "/proc/self/fd";
}

/// Two readers of one stream would each get a part of its bytes.
void claim_standard_input() {
  static std::atomic_flag claimed;
  if (claimed.test_and_set()) fail("standard input is a stream, so only one input can read it");
}

class PipeStream final : public ByteStream {
 public:
  explicit PipeStream(File pipe) : pipe_(std::move(pipe)) {}

  [[nodiscard]] std::size_t read(std::span<std::byte> to) override { return pipe_.read(to); }

 private:
  File pipe_;
};

constexpr std::int64_t most_at_once = 256 << 10;

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : path_(path), name_(path == "-" ? "standard input" : path.string()) {
  if (remote::is_url(name_)) {
    blob_ = remote::open_file(name_);
    if (blob_) size_ = blob_->size();
    if (blob_) version_ = blob_->version();
    has_folder_ = true;
    return;
  }
  File file = path == "-" ? duplicate(STDIN_FILENO, name_) : File::open(path, O_RDONLY | O_NOCTTY);
  // Its header may be whole, with zeros where the values were to come.
  if (is_unfinished_output(path)) {
    fail("{}: it is the unfinished output of a run that was killed, or is still writing", name_);
  }
  const struct stat status = status_of(file);
  if (S_ISREG(status.st_mode)) {
    const std::int64_t start = std::min(lseek(file.descriptor(), 0, SEEK_CUR), status.st_size);
    size_ = status.st_size - start;
    version_ = FileVersion::of(status);
    std::error_code ignored;
    opened_as_ =
        names_a_descriptor(path) ? std::filesystem::read_symlink(path_of(file), ignored) : path;
    blob_ = std::make_unique<FileBlob>(std::move(file), start);
  } else if (S_ISDIR(status.st_mode)) {
    refuse_if_half_replaced(path, name_);
  } else {
    if (isatty(file.descriptor()) != 0) {
      fail("{} is a terminal; name an input file, or pipe one in", name_);
    }
    if (path == "-" || path == "/dev/stdin") claim_standard_input();
    enlarge_pipe(file);
    stream_ = std::make_unique<PipeStream>(std::move(file));
  }
  has_folder_ = !is_stream() && !names_a_descriptor(path);
}

InputFile::InputFile(std::string name, const File& temporary)
    : name_(std::move(name)),
      blob_(std::make_unique<FileBlob>(duplicate(temporary.descriptor(), name_), 0)),
      size_(blob_->size()) {}

InputFile::InputFile(std::shared_ptr<InputFile> outer, std::unique_ptr<ByteStream> decoded)
    : path_(outer->path_),
      name_(outer->name_),
      outer_(std::move(outer)),
      stream_(std::move(decoded)),
      versions_(outer_->versions_) {}

std::string InputFile::peek(std::int64_t offset, std::int64_t count) {
  if (is_stream()) require_ahead(offset);
  if (is_stream() && offset + count > size_) {
    const std::size_t had = peeked_.size();
    peeked_.resize(had + (offset + count - size_));
    const std::size_t got = receive(std::as_writable_bytes(std::span(peeked_)).subspan(had));
    peeked_.resize(had + got);
    size_ += std::int64_t(got);
  }
  if (offset >= size_) return "";
  if (is_stream()) return peeked_.substr(offset - position(), count);
  std::string bytes(std::min(count, size_ - offset), '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void InputFile::read(std::int64_t offset, std::span<std::byte> to) {
  if (!is_stream()) {
    if (offset + std::ssize(to) > size_) fail_cut_off(offset + std::ssize(to));
    if (!to.empty()) blob_->read(offset, to);
    return;
  }
  require_ahead(offset);
  const std::int64_t end = offset + std::ssize(to);
  if (!pass_to(offset)) fail_cut_off(end);
  const std::size_t held = std::min(to.size(), peeked_.size());
  std::memcpy(to.data(), peeked_.data(), held);
  peeked_.erase(0, held);
  size_ += std::int64_t(receive(to.subspan(held)));
  if (size_ < end) fail_cut_off(end);
}

void InputFile::reach(std::int64_t offset) {
  if (is_stream() ? !pass_to(offset) : size_ < offset) fail_cut_off(offset);
}

void InputFile::read_to_end() {
  if (is_stream()) std::ignore = pass_to(std::numeric_limits<std::int64_t>::max());
}

bool InputFile::is_remote() const { return remote::is_url(name_); }

void InputFile::spool() {
  if (!is_stream()) return;
  require_ahead(0);
  spool_rest();
}

void InputFile::spool_rest() {
  if (!is_stream()) return;
  const File copy = File::temporary();
  copy.write(std::as_bytes(std::span(peeked_)));
  std::vector<std::byte> buffer(most_at_once);
  while (const std::size_t got = stream_->read(buffer)) copy.write(std::span(buffer).first(got));
  blob_ = std::make_unique<FileBlob>(duplicate(copy.descriptor(), name_), -position());
  stream_.reset();
  update_size();
  peeked_.clear();
}

std::shared_ptr<InputFile> InputFile::keep_start(const std::function<void()>& read) {
  require_ahead(0);
  kept_start_.emplace(File::temporary()).write(std::as_bytes(std::span(peeked_)));
  read();
  return std::make_shared<InputFile>(name_, *std::exchange(kept_start_, std::nullopt));
}

std::filesystem::path InputFile::seekable_path() {
  if ((has_folder_ || is_folder()) && !is_remote()) return path_;
  spool();
  if (const std::optional<std::filesystem::path> own = blob_->local_path()) return *own;
  if (!copy_) copy_bytes(*this, 0, copy_.emplace(File::temporary()), 0, size_);
  return path_of(*copy_);
}

std::shared_ptr<InputFile> InputFile::open_part(const std::filesystem::path& path) const {
  auto part = std::make_shared<InputFile>(path);
  part->versions_ = versions_;
  versions_->note(part);
  return part;
}

void InputFile::check_unchanged() {
  if (!version_) return;
  const FileVersion now = blob_->version();
  if (now.has_bytes_of(*version_)) return;
  const std::optional<FileVersion> named = FileVersion::at(opened_as_);
  if (now.has_bytes_of(*version_, /*renamed=*/!named || !named->is_same_file(now))) return;
  if (!has_old_part_ || !has_old_part_(*this)) fail_changed(name_, version_, now);
  version_ = now;
}

std::size_t InputFile::receive(std::span<std::byte> to) {
  const std::size_t got = stream_->read(to);
  if (kept_start_) kept_start_->write(to.first(got));
  return got;
}

void InputFile::require_ahead(std::int64_t offset) {
  if (offset >= position()) return;
  if (kept_start_ || !stream_->restart()) {
    fail("{}: cannot go back to byte {} of a stream; save it to a file first", name_, offset);
  }
  size_ = 0;
  peeked_.clear();
  if (!pass_to(offset)) fail_changed(name_);
}

bool InputFile::pass_to(std::int64_t offset) {
  if (offset <= position()) return true;
  peeked_.erase(0, offset - position());
  std::vector<std::byte> buffer(std::clamp<std::int64_t>(offset - size_, 0, most_at_once));
  while (size_ < offset) {
    const std::size_t wanted = std::min(offset - size_, most_at_once);
    const std::size_t got = receive(std::span(buffer).first(wanted));
    size_ += std::int64_t(got);
    if (got < wanted) return false;
  }
  return true;
}

void InputFile::fail_cut_off(std::int64_t needed) const {
  fail_damaged("{}: the file is cut off: it has {} bytes, but needs {}", name_, size_, needed);
}

}  // namespace nxa
