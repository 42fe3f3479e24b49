#include "formats/storage/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/fail.hpp"
#include "formats/storage/descriptor.hpp"
#include "formats/storage/destination.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/storage/remote/remote.hpp"
#include "formats/storage/remote/upload.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const fs::path& path) {
  return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

/// Nothing if there is no such file. `output` is for messages.
std::optional<struct stat> status_at(const fs::path& path, const File& output) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT) output.fail_to("create");
  return std::nullopt;
}

[[noreturn]] void refuse_existing(const File& output) {
  fail("{}: the file exists; give {} to replace it", output.name(), Setting::overwrite);
}

/// Like rename(2), but fails with EEXIST rather than replace a file.
int rename_to_new(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
  if (errno == EEXIST) return -1;
  if (link(from, to) == 0) return 0;  // NFS has only this.
  if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS) return -1;
  // Without hard links either, an empty file holds the name for an instant.
  const int placeholder = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (placeholder < 0) return -1;
  close(placeholder);
  if (rename(from, to) == 0) return 0;
  const int cause = errno;
  unlink(to);
  errno = cause;
  return -1;
}

}  // namespace

OutputFile::OutputFile(const fs::path& path, const WriteOptions& options, WriteStyle style)
    : file_(-1, path.string()), lock_(options.lock), check_(options.check_replacement) {
  if (remote::is_url(path.native())) {
    use_upload(options, style);
    return;
  }
  if (is_standard_output(path)) {
    use_stream(duplicate(STDOUT_FILENO, "standard output"), style);
    return;
  }
  const std::optional<struct stat> status = status_at(path, file_);
  if (!path.has_filename() || (status && S_ISDIR(status->st_mode))) {
    fail("{}: it is a folder; name a file to write", file_.name());
  }
  if (status && !S_ISREG(status->st_mode)) {
    use_stream(File::open(path, O_WRONLY | O_NOCTTY), style);
    return;
  }
  refuse_if_cached(path);
  destination_ = follow_symlinks(path);
  create_beside_destination(options.is_shared);
  if (options.add) take_lock();
  // Adding replaces only the file that it copied.
  may_replace_ = options.overwrite && !options.add;
  take_over_existing(options);
  if (is_copy_ && !in_place_ && !style.rewrites) {
    copy_rest(File::open(destination_, O_RDONLY), file_);
  }
}

void OutputFile::use_stream(File stream, WriteStyle style) {
  if (!style.text && isatty(stream.descriptor()) != 0) {
    fail("{} is a terminal, which cannot show binary data; redirect it, or give {} FILE",
         stream.name(), Setting::output);
  }
  enlarge_pipe(stream);
  if (style.seeks) {
    stream_ = std::move(stream);
    file_ = File::temporary();
  } else {
    file_ = std::move(stream);
  }
}

void OutputFile::use_upload(const WriteOptions& options, WriteStyle style) {
  const std::string address = file_.name();
  remote::ServicePtr service = remote::service_to_write(address);
  if (options.in_place) fail("{}: {} does not apply to S3", address, Setting::in_place);
  const StoreItem old = remote::find(address);
  if (old.is_folder() || address.ends_with('/') || !remote::address_above(address)) {
    fail("{}: it is a folder; name a file to write", address);
  }
  if (old.is_blob() && !options.add && !options.overwrite) refuse_existing(file_);
  may_replace_ = old.is_blob();
  is_copy_ = options.add && old.is_blob() && old.version->size() > 0;

  // In place of a lock, adding requires that the old version is still there.
  const remote::Precondition precondition{
      options.add ? old.is_blob() : options.overwrite,
      options.add && options.etag.empty() ? remote::etag_at(address) : options.etag};
  upload_ = std::make_shared<remote::Upload>(std::move(service), address, precondition);
  uploaded_to_ = address;
  // What replaces a file is first read back.
  is_staged_ = style.seeks || style.streams_otherwise || may_replace_;
  file_ = is_staged_ ? File::temporary()
                     : File::diverted(address, std::bind_front(&remote::Upload::write, upload_));
  if (is_copy_ && !style.rewrites) {
    InputFile from(address);
    copy_bytes(from, 0, file_, 0, from.size());
  }
}

void OutputFile::complete_upload() {
  if (may_replace_ && check_) {
    check_({.fresh = path_of(file_),
            .added_to = is_copy_ ? std::optional<fs::path>(uploaded_to_) : std::nullopt});
  }
  if (is_staged_) {
    upload_->complete_with(file_);
  } else {
    upload_->complete();
  }
  remote::forget(uploaded_to_);
}

void OutputFile::create_beside_destination(bool needs_name) {
  const fs::path folder = destination_.has_parent_path() ? destination_.parent_path() : ".";
  const std::string name = file_.name();
  if (!needs_name) file_ = File(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666), name);
  // Linking it in needs /proc.
  if (file_.descriptor() >= 0 && access(path_of(file_).c_str(), F_OK) == 0) return;

  temporary_.emplace(partial_name(destination_));
  const int descriptor = open(path().c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    const std::string cause = std::generic_category().message(errno);
    fail("{}: cannot create a file in the folder {}: {}", name, folder.string(), cause);
  }
  file_ = File(descriptor, name);
}

void OutputFile::take_lock() {
  if (!lock_) lock_ = std::make_shared<FileLock>(destination_, file_.name());
}

void OutputFile::take_over_existing(const WriteOptions& options) {
  const std::optional<struct stat> status = status_at(destination_, file_);
  if (!status) return;
  if (!options.add && !options.overwrite) refuse_existing(file_);
  if (is_read_only(destination_, *status)) {
    fail("{}: the file is read-only; make it writable, or choose another name", file_.name());
  }
  if (options.add) lock_->require_held();
  may_replace_ = true;
  is_copy_ = options.add && status->st_size > 0;
  in_place_ = is_copy_ && options.in_place;
  if (in_place_) {
    file_ = File::open(destination_, O_RDWR);
    own_addition_.emplace(file_);
    temporary_.reset();
    return;
  }
  keep_permissions(destination_, *status, file_);
}

fs::path OutputFile::path() const { return temporary_ ? temporary_->path() : path_of(file_); }

void OutputFile::commit() {
  if (upload_) return complete_upload();
  if (stream_) {
    if (lseek(file_.descriptor(), 0, SEEK_SET) != 0) file_.fail_to("read");
    copy_rest(file_, *stream_);
  }
  if (destination_.empty()) return;

  check_written(file_);
  if (may_replace_ && !in_place_) {
    take_lock();
    if (check_ && status_at(destination_, file_)) check_replacement();
  }
  const Uninterrupted step;
  if (!in_place_ && !publish_as_new()) {
    if (!may_replace_) refuse_existing(file_);
    replace();
  }
  temporary_.reset();
  lock_.reset();
}

void OutputFile::check_replacement() const {
  // Through descriptors, no reader locks the two, or follows them into other files.
  std::error_code ignored;
  const bool by_descriptor = fs::exists(path_of(file_), ignored);
  Replacement replacement{.fresh = by_descriptor ? path_of(file_) : path()};
  std::optional<File> old;
  if (is_copy_) {
    old = File::open(destination_, O_RDONLY);
    replacement.added_to = by_descriptor ? path_of(*old) : destination_;
  }
  check_(replacement);
}

int OutputFile::link_as(const fs::path& name) const {
  return linkat(AT_FDCWD, path_of(file_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW);
}

bool OutputFile::publish_as_new() {
  const int result = temporary_ ? rename_to_new(temporary_->path().c_str(), destination_.c_str())
                                : link_as(destination_);
  if (result != 0 && errno != EEXIST) file_.fail_to("create");
  return result == 0;
}

void OutputFile::replace() {
  // Otherwise a crash could keep the rename, and lose both the old data and the new.
  if (TEMP_FAILURE_RETRY(fsync(file_.descriptor())) != 0 && errno != EINVAL) file_.fail_to("write");
  if (!temporary_) {
    temporary_.emplace(partial_name(destination_));
    if (link_as(temporary_->path()) != 0) file_.fail_to("replace");
  }
  if (rename(temporary_->path().c_str(), destination_.c_str()) != 0) file_.fail_to("replace");
}

}  // namespace nxa
