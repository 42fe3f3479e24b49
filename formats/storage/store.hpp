// Where the formats' bytes lie. A store holds blobs under keys such as "grid/temp/c/0/1", whose
// leading parts are its folders; the key "" is the store itself. An address names a store, a folder
// or a blob to nxa as a whole. Formats pass it on, and only this folder knows what it means.
//
// All of this is safe from many threads. Failures throw Error, starting with a name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/cost.hpp"
#include "formats/storage/file_version.hpp"

namespace nxa {

/// Bytes that are open for reading, in any order.
class Blob {
 public:
  virtual ~Blob() = default;

  /// For messages.
  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual ReadPrice price() const = 0;

  /// Both are as they are now.
  [[nodiscard]] virtual std::int64_t size() const = 0;
  [[nodiscard]] virtual FileVersion version() const = 0;

  /// Fills all of `to`; bytes that end first are an error.
  virtual void read(std::int64_t offset, std::span<std::byte> to) const = 0;

  /// A path under which a library can open just these bytes while this lives, if there is one.
  [[nodiscard]] virtual std::optional<std::filesystem::path> local_path() const = 0;
};

/// What a key leads to.
struct StoreItem {
  enum class Kind { absent, blob, folder, other };

  Kind kind = Kind::absent;
  bool is_link = false;                ///< Whether the key is a symlink, to that kind.
  std::optional<FileVersion> version;  ///< Nothing if it is absent, or a folder that has none.

  [[nodiscard]] bool is_blob() const { return kind == Kind::blob; }
  [[nodiscard]] bool is_folder() const { return kind == Kind::folder; }
};

class Store {
 public:
  using VisitBlob = std::function<void(std::string_view name, std::int64_t bytes)>;

  virtual ~Store() = default;

  /// For messages.
  [[nodiscard]] virtual const std::string& name() const = 0;
  [[nodiscard]] virtual std::string address(const std::string& key) const = 0;
  [[nodiscard]] virtual ReadPrice price() const = 0;

  /// By the clock that stamps its versions: what has a later time has been written since.
  [[nodiscard]] virtual FileVersion::Time opened_at() const = 0;

  [[nodiscard]] virtual StoreItem find(const std::string& key) const = 0;

  /// As find() tells, but a server is not asked whether it is a folder.
  [[nodiscard]] virtual bool has_blob(const std::string& key) const { return find(key).is_blob(); }

  /// Null if it is absent. Throws Error if it is no blob, or a symlink to nothing.
  [[nodiscard]] virtual std::unique_ptr<Blob> open(const std::string& key) const = 0;

  /// The same for a blob that is about to be read once, whole. A server is asked anew, and for that
  /// many of its bytes at once.
  [[nodiscard]] virtual std::unique_ptr<Blob> open_whole(const std::string& key,
                                                         std::int64_t /*most_bytes*/) const {
    return open(key);
  }

  /// Keeps a folder's identity from passing to another one, and gives its version. Null if folders
  /// have none.
  [[nodiscard]] virtual std::unique_ptr<Blob> hold(const std::string& folder) const = 0;

  /// A server may not tell what a folder holds.
  [[nodiscard]] virtual bool can_list(const std::string& /*folder*/) const { return true; }

  /// The names in a folder, in order.
  [[nodiscard]] virtual std::vector<std::string> list(const std::string& folder) const = 0;

  /// Only those that are `wanted`, which may be few of millions.
  [[nodiscard]] virtual std::vector<std::string> list_if(
      const std::string& folder, const std::function<bool(std::string_view)>& wanted) const = 0;

  /// Visits the blobs at any depth below a folder, as far as it may, by the last parts of their
  /// keys. Returns false, and visits none, where that would take too long.
  virtual bool walk(const std::string& folder, const VisitBlob& visit) const = 0;
};

/// The folder at `address`. `name` is for messages. It opens blobs through symlinks as far as
/// find_external() lets them lead.
[[nodiscard]] std::shared_ptr<const Store> open_store(const std::string& address, std::string name,
                                                      bool allow_external);

/// The folder in which `address` lies, named by its own address. Null if none can be opened.
[[nodiscard]] std::shared_ptr<const Store> open_store_above(const std::string& address);

[[nodiscard]] bool is_store(const std::string& address);

/// Whether anything is there, even a symlink to nothing.
[[nodiscard]] bool is_taken(const std::string& address);

/// Whether both lead to one file or folder.
[[nodiscard]] bool is_same_place(const std::string& first, const std::string& second);

/// Removes a file. `name` is for messages.
void remove_blob(const std::string& address, const std::string& name);

}  // namespace nxa
