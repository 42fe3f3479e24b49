#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/cargo.hpp"
#include "base/file.hpp"
#include "formats/storage/store.hpp"
#include "formats/storage/temporary_name.hpp"
#include "formats/storage/write_options.hpp"

namespace nxa {

namespace remote {
class FolderUpload;
}

/// The folders that a format may replace or add to.
struct StoreKind {
  std::string_view name;  ///< "a Zarr store"
  bool (*is_store)(const Store& folder);

  /// The keys of the files below `top` that are not the format's own. Replacing a store keeps them.
  std::vector<std::string> (*side_files)(const Store& store, const std::string& top);

  /// On S3, files are sent from the lowest turn to the highest, so that the store opens only once
  /// it is whole. Those of turn 0 may be sent at any time.
  int (*turn_of)(std::string_view key);
};

/// A folder of files being written, all or nothing: they go to a hidden folder beside the
/// destination, which is swapped with it in commit().
///
/// Where the file system cannot swap, the old store is ".NAME.nxa-old" until the new one is there.
/// Where it cannot even rename, the contents are swapped. On S3 nothing can be, so files are
/// only added there, and wait in $TMPDIR until they are sent.
class OutputFolder {
 public:
  /// Throws Error if the destination is read-only, a folder that is neither empty nor a store, or
  /// exists and may be neither replaced nor added to. When adding, it waits until no other run is
  /// changing that store.
  OutputFolder(const std::filesystem::path& path, const WriteOptions& options, StoreKind kind);

  /// What lets another rank add blobs.
  struct Invitation {
    std::string name;
    std::string place;  ///< "" on S3.

    void carry(Cargo& cargo) { cargo(name, place); }
  };
  [[nodiscard]] Invitation invitation() const;

  /// A guest only writes blobs of turn 0, and then hands them in.
  explicit OutputFolder(const Invitation& invitation);

  /// Gives a receipt once they are all stored, with which the host answers for them.
  [[nodiscard]] std::string hand_in() const;
  void take_in(const std::string& receipt) const;

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The destination's, with symlinks followed.
  [[nodiscard]] const std::string& address() const { return destination_.native(); }

  /// The store that is added to; null if all is new.
  [[nodiscard]] const std::shared_ptr<const Store>& added_to() const { return added_to_; }

  /// A new blob, with the folders above it, which is whole once it is closed. All three are safe
  /// from many threads.
  [[nodiscard]] File create(const std::string& key) const;
  static void close(File blob);
  void write(const std::string& key, std::span<const std::byte> bytes) const;

  /// Opens again a blob that has been closed, so that few need be open at a time.
  [[nodiscard]] File reopen(const std::string& key) const;

  /// Tells that a closed blob will not change again. write() does so by itself.
  void release(const std::string& key) const;

  /// Throws Error unless what the store that is added to has under `key` can be replaced.
  void require_replaceable(const std::string& key) const;

  /// In place of a copy of the input's.
  void write_side_file(const std::string& key, std::span<const std::byte> bytes);

  /// When adding: takes over what the destination's folder `key` holds, except what has been
  /// written here. A folder that both have is merged, unless `is_whole` says so of its key.
  void keep_rest(const std::string& key,
                 const std::function<bool(const std::string&)>& is_whole) const;

  /// Puts the folder `key` in the place of the destination's, whose parent must be there. The key
  /// "" is all of it. It gets the input's side files, and keeps those of its own that have other
  /// names. Waits for any run that is changing the store that this one replaces.
  void commit(const std::string& key = "");

 private:
  [[nodiscard]] std::string name_of_blob(const std::string& key) const;
  void start_upload();
  void use_upload(const WriteOptions& options);
  void create_partial(const std::filesystem::path& path, mode_t mode);
  void take_lock();
  void check_destination() const;
  void copy_side_files() const;
  void keep_side_files(const std::string& top) const;
  void replace(const std::filesystem::path& from, const std::filesystem::path& to) const;
  [[noreturn]] void fail_to(std::string_view action) const;

  std::string name_;
  StoreKind kind_;
  InputFolder input_;
  std::filesystem::path destination_;
  std::shared_ptr<const FileLock> lock_;
  std::optional<TemporaryName> partial_;
  std::string place_;           // Its path, or for a guest that of the host's.
  std::optional<File> folder_;  // Of `partial_`, whose removal gets to use its descriptor.
  std::function<void(const Replacement&)> check_;
  std::shared_ptr<const Store> added_to_;
  std::shared_ptr<remote::FolderUpload> upload_;
  bool may_replace_ = false;
};

}  // namespace nxa
