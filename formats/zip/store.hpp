#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "formats/storage/store.hpp"
#include "formats/zip/records.hpp"

namespace nxa::zip {

/// A zip archive as the folder that unpacking it would give: of two members with one name, the
/// later counts. Its blobs, which must not outlive it, change only if the archive does, so they
/// have no versions of their own.
///
/// A blob that is read whole has its CRC checked. A deflated one that is read in parts is first
/// inflated into $TMPDIR.
class ArchiveStore final : public Store {
 public:
  /// Spools a stream. Throws Damage, also for a member whose name leads out of the archive.
  explicit ArchiveStore(std::shared_ptr<InputFile> file);

  [[nodiscard]] const std::string& name() const override { return file_->name(); }
  [[nodiscard]] std::string address(const std::string& key) const override;
  [[nodiscard]] ReadPrice price() const override { return file_->price(); }
  [[nodiscard]] FileVersion::Time opened_at() const override { return FileVersion::Time::max(); }
  [[nodiscard]] StoreItem find(const std::string& key) const override;
  [[nodiscard]] std::unique_ptr<Blob> open(const std::string& key) const override;
  [[nodiscard]] std::unique_ptr<Blob> hold(const std::string& /*folder*/) const override {
    return nullptr;
  }
  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override;
  [[nodiscard]] std::vector<std::string> list_if(
      const std::string& folder,
      const std::function<bool(std::string_view)>& wanted) const override;

  /// Tells the bytes that each takes in the archive.
  bool walk(const std::string& folder, const VisitBlob& visit) const override;

  /// A copy of a blob in $TMPDIR.
  [[nodiscard]] std::shared_ptr<InputFile> extract(const std::string& key) const;

  /// Checks the CRC of each blob that can be read. Throws Damage.
  void verify() const;

 private:
  class MemberBlob;
  using Entries = std::map<std::string, Entry>;

  [[nodiscard]] std::ranges::subrange<Entries::const_iterator> below(
      const std::string& folder) const;
  [[nodiscard]] const Entry& readable(const std::string& key) const;
  void copy_member(const Entry& entry, const std::string& name, const File& to,
                   std::int64_t offset) const;

  /// Where the entry's bytes start in `spool_`.
  [[nodiscard]] std::int64_t inflated(const Entry& entry, const std::string& name) const;

  std::shared_ptr<InputFile> file_;
  Entries entries_;  // By their keys.

  mutable std::mutex inflating_;
  mutable std::optional<File> spool_;
  mutable std::map<const Entry*, std::int64_t> spooled_;
};

}  // namespace nxa::zip
