// Since PyTorch 1.6: a zip archive of one folder, with data.pkl and data/KEY for each storage.
#include <algorithm>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/torch/checkpoint.hpp"
#include "formats/torch/tensors.hpp"
#include "formats/zip/member.hpp"

namespace nxa::torch {
namespace {

constexpr std::string_view pickle_name = "data.pkl";

/// The folder may have any name.
bool is_pickle(const zip::Entry& entry) {
  return last_part(entry.name) == pickle_name && std::ranges::count(entry.name, '/') == 1;
}

/// PyTorch writes 0 where it is told to spare the time.
bool has_crc(const zip::Entry& entry) { return entry.crc != 0; }

/// A stored member for all the tensors that are views of it, so that its CRC is checked once.
class SharedMember final : public ByteSource {
 public:
  explicit SharedMember(std::shared_ptr<zip::Member> member) : member_(std::move(member)) {}

  [[nodiscard]] bool is_stream() const override { return false; }
  [[nodiscard]] ReadPrice price() const override { return member_->price(); }
  void reach(std::int64_t offset) override { member_->reach(offset); }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    const std::shared_lock lock(mutex_);
    member_->read(offset, to);
  }

  void read_to_end() override {
    const std::scoped_lock lock(mutex_);
    member_->read_to_end();
  }

  void check() {
    const std::scoped_lock lock(mutex_);
    member_->check();
  }

 private:
  std::shared_ptr<zip::Member> member_;
  std::shared_mutex mutex_;
};

class ArchivedStorages final : public Storages {
 public:
  explicit ArchivedStorages(std::shared_ptr<InputFile> file) : file_(std::move(file)) {
    std::vector<zip::Entry> entries = zip::read_directory(*file_);
    const auto pickle = std::ranges::find_if(entries, is_pickle);
    if (pickle == entries.end()) {
      fail("{}: it is a zip archive without PyTorch's {}", file_->name(), pickle_name);
    }
    const std::string folder = parent_name(pickle->name);
    for (zip::Entry& entry : entries) {
      if (!is_within(entry.name, folder) || entry.name.ends_with('/')) continue;
      const std::string name = name_below(entry.name, folder);
      members_[name] = {std::move(entry)};
    }
  }

  Region open(const std::string& key) override { return open_member(member_of(key)); }

  void verify() override {
    for (auto& [name, member] : members_) {
      if (!has_crc(member.entry) || !member.entry.is_readable()) continue;
      member.shared ? member.shared->check() : unpacked(member.entry)->check();
    }
  }

  [[nodiscard]] Pickle read_pickle() {
    const std::string name(pickle_name);
    const auto [bytes, offset] = open_member(name);
    bytes->read_to_end();  // Damage tells more than what it does to the pickle.
    return {bytes, offset, offset + members_.at(name).entry.bytes, file_->name()};
  }

  void require(const Storage& storage) const {
    const auto found = members_.find(member_of(storage.key));
    const std::int64_t bytes = found != members_.end() ? found->second.entry.bytes : -1;
    if (bytes >= storage.elements * storage.width) return;
    fail_damaged("its storage '{}' is {}", storage.key, bytes < 0 ? "missing" : "cut off");
  }

  [[nodiscard]] bool is_big_endian() {
    const auto found = members_.find("byteorder");
    if (found == members_.end()) return false;
    std::string order(std::min<std::int64_t>(found->second.entry.bytes, 16), '\0');
    const auto [bytes, offset] = open_member(found->first);
    bytes->read(offset, std::as_writable_bytes(std::span(order)));
    if (order == "big" || order == "little") return order == "big";
    fail_damaged("{}: its byte order is neither little nor big", file_->name());
  }

  [[nodiscard]] bool has_constants() const {
    const auto next = members_.lower_bound("constants/");
    return next != members_.end() && next->first.starts_with("constants/");
  }

 private:
  struct Member {
    zip::Entry entry;
    std::shared_ptr<SharedMember> shared;     ///< Once a stored one has been opened.
    std::optional<std::int64_t> inflated_at;  ///< Likewise for a deflated one.
  };

  static std::string member_of(const std::string& key) { return "data/" + key; }

  [[nodiscard]] std::shared_ptr<zip::Member> unpacked(const zip::Entry& entry) const {
    std::string name = fmt::format("{}, member {}", file_->name(), entry.name);
    if (!entry.is_readable()) fail("{}: cannot read {}", name, zip::obstacle_of(entry));
    return zip::open_member(file_, entry, std::move(name));
  }

  [[nodiscard]] Region open_member(const std::string& name) {
    Member& member = members_.at(name);
    if (member.shared) return {member.shared};
    const std::shared_ptr<zip::Member> bytes = unpacked(member.entry);
    if (bytes->is_stream()) return inflated(member, *bytes);
    if (!has_crc(member.entry)) return {file_, zip::data_offset(*file_, member.entry)};
    member.shared = std::make_shared<SharedMember>(bytes);
    return {member.shared};
  }

  /// PyTorch compresses no storage, but another program may have. Its views read it in any order.
  [[nodiscard]] Region inflated(Member& member, zip::Member& bytes) {
    if (!member.inflated_at) {
      if (!spool_) spool_ = File::temporary();
      copy_bytes(bytes, 0, *spool_, spooled_bytes_, member.entry.bytes);
      if (has_crc(member.entry)) bytes.check();
      member.inflated_at = std::exchange(spooled_bytes_, spooled_bytes_ + member.entry.bytes);
    }
    return {std::make_shared<InputFile>(file_->name(), *spool_), *member.inflated_at};
  }

  std::shared_ptr<InputFile> file_;
  std::map<std::string, Member> members_;  // By their names in the folder.
  std::optional<File> spool_;
  std::int64_t spooled_bytes_ = 0;
};

}  // namespace

bool is_archive(InputFile& file) try {
  if (!zip::is_archive(file)) return false;
  file.spool();
  const std::vector<zip::Entry> entries = zip::read_directory(file);
  const auto pickle = std::ranges::find_if(entries, is_pickle);
  // PyTorch puts all in that folder, and an npz file may hold anything.
  return pickle != entries.end() && is_within(entries[0].name, parent_name(pickle->name));
} catch (const Damage&) {
  return false;  // Whichever format takes archives says what is wrong.
}

Checkpoint read_archive(const std::shared_ptr<InputFile>& file) {
  auto storages = std::make_unique<ArchivedStorages>(file);
  Pickle pickle = storages->read_pickle();
  try {
    for (const Object& object : pickle.objects()) {
      if (const std::optional<Storage> storage = storage_in(object)) storages->require(*storage);
    }
  } catch (const Error&) {
    rethrow_in(file->name());
  }
  const bool big_endian = storages->is_big_endian();
  const bool has_constants = storages->has_constants();
  return {std::move(pickle), std::move(storages), big_endian, has_constants};
}

}  // namespace nxa::torch
