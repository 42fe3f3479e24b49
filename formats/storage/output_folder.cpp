#include "formats/storage/output_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <tuple>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/storage/destination.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/storage/interruption.hpp"
#include "formats/storage/remote/folder_upload.hpp"
#include "formats/storage/remote/url.hpp"
#include "formats/storage/replace_contents.hpp"
#include "formats/storage/shared_file.hpp"

namespace nxa {
namespace {

namespace fs = std::filesystem;

fs::path below(const fs::path& folder, const std::string& key) {
  return key.empty() ? folder : folder / key;
}

/// A path that ends in the folder's own name, however it was spelled: "a/", "a/.", a symlink.
fs::path resolve(fs::path path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  if (!error) return real;
  if (error != std::errc::no_such_file_or_directory) {
    fail("{}: cannot create: {}", path.string(), error.message());
  }
  if (!path.has_filename()) path = path.parent_path();
  return follow_symlinks(path);
}

bool is_empty_folder(const fs::path& path) {
  std::error_code error;
  const fs::directory_iterator entries(path, error);
  return !error && std::all_of(begin(entries), end(entries), [](const fs::directory_entry& entry) {
    return is_bookkeeping(entry.path().filename().native());
  });
}

/// A symlink stays one.
void link_or_copy(const fs::path& from, const fs::path& to) {
  if (link(from.c_str(), to.c_str()) != 0) fs::copy(from, to, fs::copy_options::copy_symlinks);
}

/// What a rename says of a mount point, and of a folder in a lower layer of overlayfs.
bool means_immovable(int error) { return error == EXDEV || error == EBUSY; }

/// To write `path` as if it were new would hide that its contents lie elsewhere.
void refuse_if_set_aside(const std::string& name, const fs::path& path) {
  std::error_code error;
  if (fs::exists(path, error) || !fs::exists(old_name(path), error)) return;
  fail("{}: a run that was cut short left {} as {}; rename that back, or remove it", name,
       path.filename().string(), old_name(path).string());
}

}  // namespace

OutputFolder::OutputFolder(const fs::path& path, const WriteOptions& options, StoreKind kind)
    : name_(path.string()),
      kind_(kind),
      input_(options.input),
      lock_(options.lock),
      check_(options.check_replacement) {
  if (path == "-") {
    fail("standard output cannot take {}, which is a folder; give a path", kind.name);
  }
  if (remote::is_url(name_)) {
    use_upload(options);
    return;
  }
  destination_ = resolve(path);
  create_partial(destination_, 0777);
  if (options.add) take_lock();
  refuse_if_set_aside(name_, destination_);

  // Adding replaces only the store that it found.
  may_replace_ = options.overwrite && !options.add;
  struct stat status{};
  if (stat(destination_.c_str(), &status) != 0) return;
  check_destination();
  const bool is_folder = S_ISDIR(status.st_mode);
  if (options.add && !is_folder) fail("{}: cannot add to it, as it is not {}", name_, kind.name);
  if (!options.add && !options.overwrite)
    fail("{}: it exists; give {} to replace it", name_, Setting::overwrite);
  if (options.add) lock_->require_held();
  may_replace_ = true;
  if (options.add && !is_empty_folder(destination_)) {
    added_to_ = open_store(destination_, name_, /*allow_external=*/false);
  }
  if (is_folder) keep_permissions(destination_, status, *folder_);
}

OutputFolder::OutputFolder(const Invitation& invitation)
    : name_(invitation.name),
      kind_{.turn_of = [](std::string_view /*key*/) { return 0; }},
      place_(invitation.place) {
  if (place_.empty()) {
    start_upload();
  } else {
    folder_ = open_shared(place_, name_, O_RDONLY | O_DIRECTORY);
  }
}

OutputFolder::Invitation OutputFolder::invitation() const {
  return {name_, upload_ ? "" : fs::absolute(place_).native()};
}

std::string OutputFolder::hand_in() const { return upload_ ? upload_->hand_over() : ""; }

void OutputFolder::take_in(const std::string& receipt) const {
  if (upload_) upload_->take_over(receipt);
}

void OutputFolder::create_partial(const fs::path& path, mode_t mode) {
  const std::string action =
      fmt::format("create a folder {}", path == destination_ ? "beside it" : "in $TMPDIR");
  place_ = partial_.emplace(partial_name(path)).path();
  if (mkdir(partial_->path().c_str(), mode) != 0) fail_to(action);
  folder_.emplace(open(partial_->path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), name_);
  if (folder_->descriptor() < 0) fail_to(action);
}

void OutputFolder::start_upload() {
  destination_ = name_;
  create_partial(fs::path(temporary_folder()) / "upload", 0700);
  upload_ = std::make_shared<remote::FolderUpload>(name_, partial_->path());
}

void OutputFolder::use_upload(const WriteOptions& options) {
  start_upload();
  if (!is_taken(name_)) return;
  if (!options.add) require_replaceable("");
  added_to_ = open_store(name_, name_, /*allow_external=*/false);
  if (!kind_.is_store(*added_to_)) fail("{}: cannot add to it, as it is not {}", name_, kind_.name);
}

void OutputFolder::require_replaceable(const std::string& key) const {
  if (!upload_) return;
  fail(
      "{}: it exists, and on S3 a folder cannot be replaced in one step; choose a new name, or "
      "remove it first",
      label_of(name_, key));
}

void OutputFolder::release(const std::string& key) const {
  if (upload_ && kind_.turn_of(key) == 0) upload_->send(key);
}

void OutputFolder::take_lock() {
  if (!lock_) lock_ = std::make_shared<FileLock>(destination_, name_);
}

void OutputFolder::check_destination() const {
  struct stat status{};
  if (stat(destination_.c_str(), &status) != 0) return;
  refuse_if_half_replaced(destination_, name_);
  const auto is_of_its_kind = [&] {
    return kind_.is_store(*open_store(destination_, name_, /*allow_external=*/true));
  };
  const bool replaceable = S_ISDIR(status.st_mode)
                               ? is_empty_folder(destination_) || is_of_its_kind()
                               : S_ISREG(status.st_mode);
  if (!replaceable) {
    fail("{}: it is not {}, so nxa will not change it; choose a new name", name_, kind_.name);
  }
  if (is_read_only(destination_, status)) {
    fail("{}: it is read-only; make it writable, or choose another name", name_);
  }
}

File OutputFolder::create(const std::string& key) const {
  // Stops here if the process is ending, or many threads would create faster than one can remove.
  std::ignore = Uninterrupted();
  const std::string path = place_ + '/' + key;
  const auto open_new = [&] {
    return open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  };
  int descriptor = open_new();
  if (descriptor < 0 && errno == ENOENT) {
    const std::size_t start = path.size() - key.size();
    for (auto slash = path.find('/', start); slash != path.npos;
         slash = path.find('/', slash + 1)) {
      if (mkdir(path.substr(0, slash).c_str(), 0777) != 0 && errno != EEXIST) fail_to("write");
    }
    descriptor = open_new();
  }
  if (descriptor < 0) File(-1, name_of_blob(key)).fail_to("create");
  return {descriptor, name_of_blob(key)};
}

File OutputFolder::reopen(const std::string& key) const {
  std::string name = name_of_blob(key);
  File blob(openat(folder_->descriptor(), key.c_str(), O_RDWR | O_CLOEXEC), std::move(name));
  if (blob.descriptor() < 0) blob.fail_to("write");
  return blob;
}

std::string OutputFolder::name_of_blob(const std::string& key) const {
  return name_.ends_with('/') ? name_ + key : name_ + '/' + key;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): its destructor is what closes it.
void OutputFolder::close(File blob) { check_written(blob); }

void OutputFolder::write(const std::string& key, std::span<const std::byte> bytes) const {
  File blob = create(key);
  blob.write(bytes);
  close(std::move(blob));
  release(key);
}

void OutputFolder::write_side_file(const std::string& key, std::span<const std::byte> bytes) {
  std::erase(input_.side_files, key);
  write(key, bytes);
}

void OutputFolder::keep_rest(const std::string& key,
                             const std::function<bool(const std::string&)>& is_whole) const {
  if (upload_) return;
  const fs::path old = below(destination_, key);
  const fs::path fresh = below(partial_->path(), key);
  try {
    fs::create_directories(fresh);
    for (const fs::directory_entry& entry : fs::directory_iterator(old)) {
      if (old == destination_ && is_bookkeeping(entry.path().filename().native())) continue;
      const std::string child = join_names(key, entry.path().filename().native());
      const fs::path target = partial_->path() / child;
      const bool written = fs::exists(target);
      if (entry.is_directory() && !entry.is_symlink()) {
        if (!written || !is_whole(child)) keep_rest(child, is_whole);
      } else if (!written) {
        link_or_copy(entry.path(), target);
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail("{}: cannot keep what '{}' holds: {}", name_, key, error.code().message());
  }
  struct stat status{};
  if (stat(old.c_str(), &status) == 0) keep_permissions(old, status, File::open(fresh, O_RDONLY));
}

void OutputFolder::copy_side_files() const {
  for (const std::string& key : input_.side_files) {
    const std::shared_ptr<InputFile> from = input_.open(key);
    if (!from) fail("{}: cannot copy '{}', a symlink to nothing; fetch or remove it", name_, key);
    std::error_code ignored;
    // In place it is kept as it is, with its mode and its links.
    if (fs::equivalent(from->path().parent_path(), (destination_ / key).parent_path(), ignored)) {
      continue;
    }
    File to = create(key);
    copy_bytes(*from, 0, to, 0, from->size());
    from->check_unchanged();
    close(std::move(to));
  }
}

void OutputFolder::keep_side_files(const std::string& top) const {
  if (!is_store(destination_)) return;
  const auto old = open_store(destination_, name_, /*allow_external=*/true);
  for (const std::string& key : kind_.side_files(*old, top)) {
    const fs::path target = partial_->path() / key;
    try {
      const fs::file_status status = fs::symlink_status(target);
      if (fs::is_directory(status) && !old->find(key).is_folder()) {
        fail("{}: its file '{}' has the name of an array or a group; move it away", name_, key);
      }
      if (fs::exists(status)) continue;
      fs::create_directories(target.parent_path());
      link_or_copy(destination_ / key, target);
    } catch (const fs::filesystem_error& error) {
      fail("{}: cannot keep '{}': {}", name_, key, error.code().message());
    }
  }
}

void OutputFolder::commit(const std::string& key) {
  const fs::path from = below(partial_->path(), key);
  const fs::path to = below(destination_, key);
  copy_side_files();
  if (upload_) {
    const auto may_exist = [&](const std::string& file) {
      return added_to_ && added_to_->has_blob(file);
    };
    return upload_->complete(kind_.turn_of, may_exist);
  }
  if (may_replace_) take_lock();
  if (key.empty()) check_destination();
  if (may_replace_) keep_side_files(key);
  refuse_if_set_aside(name_, to);
  if (std::error_code ignored; check_ && may_replace_ && fs::exists(to, ignored)) {
    check_({.fresh = from, .added_to = added_to_ ? std::optional(to) : std::nullopt, .group = key});
  }
  const Uninterrupted step;

  // A rename takes the place of an empty folder, but of nothing else.
  if (rename(from.c_str(), to.c_str()) != 0) {
    const bool is_taken = errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR;
    if (!is_taken && !means_immovable(errno)) fail_to("create");
    if (!may_replace_) fail("{}: it exists; give {} to replace it", name_, Setting::overwrite);
    replace(from, to);
  }
  folder_.reset();
  partial_.reset();
}

/// Leaves what was at `to` at or in `from`.
void OutputFolder::replace(const fs::path& from, const fs::path& to) const {
  // Otherwise a crash could keep the rename, and lose both the old data and the new.
  if (TEMP_FAILURE_RETRY(syncfs(folder_->descriptor())) != 0) fail_to("write");
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0) return;
  if (means_immovable(errno)) return replace_contents(from, to, destination_, name_);
  if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) fail_to("replace");

  const fs::path aside = old_name(to);
  if (rename(to.c_str(), aside.c_str()) != 0) {
    fail_to(fmt::format("move the old one to {}", aside.string()));
  }
  if (rename(from.c_str(), to.c_str()) != 0) {
    const int cause = errno;
    const bool is_back = rename(aside.c_str(), to.c_str()) == 0;
    errno = cause;
    fail_to(is_back ? "replace" : fmt::format("replace the old one, now {}", aside.string()));
  }
  // It must not be seen half removed under a name that promises a whole store.
  if (rename(aside.c_str(), from.c_str()) != 0) std::ignore = TemporaryName(aside);
}

void OutputFolder::fail_to(std::string_view action) const { File(-1, name_).fail_to(action); }

}  // namespace nxa
