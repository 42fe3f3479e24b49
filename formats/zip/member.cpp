#include "formats/zip/member.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/codecs/inflater.hpp"
#include "formats/zip/crc.hpp"

namespace nxa::zip {
namespace {

/// What both kinds of member know.
class ArchivedMember : public Member {
 public:
  ArchivedMember(std::shared_ptr<InputFile> file, const Entry& entry, std::string name)
      : file_(std::move(file)),
        entry_(entry),
        start_(data_offset(*file_, entry)),
        name_(std::move(name)) {}

  [[nodiscard]] ReadPrice price() const final { return file_->price(); }

  void reach(std::int64_t offset) final {
    if (offset <= entry_.bytes) return;
    fail_damaged("{}: the member is cut off: it has {} bytes, but needs {}", name_, entry_.bytes,
                 offset);
  }

 protected:
  void compare_crc(std::uint32_t crc) {
    if (crc != entry_.crc) fail_damaged("{}: the data is damaged: its CRC does not match", name_);
    checked_ = true;
  }

  std::shared_ptr<InputFile> file_;
  Entry entry_;
  std::int64_t start_;
  std::string name_;
  bool checked_ = false;
};

/// Sums the CRC of long reads as they come, on their threads, so that few bytes are read twice.
class StoredMember final : public ArchivedMember {
 public:
  using ArchivedMember::ArchivedMember;

  [[nodiscard]] bool is_stream() const override { return false; }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    const std::int64_t end = offset + std::ssize(to);
    reach(end);
    file_->read(start_ + offset, to);
    bytes_read_ += std::ssize(to);
    if (!checked_ && std::ssize(to) >= shortest_summed && claim(offset, end)) {
      add_to_crc(offset, to);
    }
  }

  void read_to_end() override {
    if (entry_.bytes <= always_checked_bytes || bytes_read_ >= entry_.bytes / 8) check();
  }

  void check() override {
    if (checked_) return;
    std::vector<std::byte> buffer(std::min(buffer_bytes, entry_.bytes));
    std::int64_t at = 0;
    summed_.emplace(entry_.bytes, entry_.bytes);
    for (const auto& [start, end] : summed_) {
      while (at < start) {
        const auto piece = std::span(buffer).first(std::min(start - at, buffer_bytes));
        file_->read(start_ + at, piece);
        add_to_crc(at, piece);
        at += std::ssize(piece);
      }
      at = end;
    }
    summed_ = {{0, entry_.bytes}};
    compare_crc(crc_);
  }

 private:
  static constexpr std::int64_t buffer_bytes = 256 << 10;
  static constexpr std::int64_t always_checked_bytes = 32 << 20;
  static constexpr std::int64_t shortest_summed = 8 << 10;
  static constexpr std::size_t most_ranges = 1 << 14;

  /// Notes the range as summed, unless a part of it is.
  bool claim(std::int64_t start, std::int64_t end) {
    const std::scoped_lock lock(mutex_);
    const auto next = summed_.lower_bound(start);
    const auto before = next == summed_.begin() ? summed_.end() : std::prev(next);
    if (next != summed_.end() && next->first < end) return false;
    if (before != summed_.end() && before->second > start) return false;
    if (before != summed_.end() && before->second == start) {
      start = before->first;
    } else if (summed_.size() >= most_ranges) {
      return false;
    }
    if (next != summed_.end() && next->first == end) end = summed_.extract(next).mapped();
    summed_[start] = end;
    return true;
  }

  void add_to_crc(std::int64_t offset, std::span<const std::byte> bytes) {
    crc_ ^= crc_share(crc_of(bytes), entry_.bytes - offset - std::ssize(bytes));
  }

  std::mutex mutex_;
  std::map<std::int64_t, std::int64_t> summed_;  // From the start of a range to its end.
  std::atomic<std::uint32_t> crc_ = 0;
  std::atomic<std::int64_t> bytes_read_ = 0;
};

/// Starts again when it is asked to go back.
class DeflatedMember final : public ArchivedMember {
 public:
  using ArchivedMember::ArchivedMember;

  [[nodiscard]] bool is_stream() const override { return true; }

  void read(std::int64_t offset, std::span<std::byte> to) override {
    reach(offset + std::ssize(to));
    pass_to(offset);
    inflater_->read(to);
  }

  void read_to_end() override { check(); }

  void check() override {
    if (!checked_) {
      pass_to(entry_.bytes);
      compare_crc(crc_);
    }
    inflater_.reset();
  }

 private:
  void pass_to(std::int64_t offset) {
    if (!inflater_ || offset < inflater_->position()) {
      crc_ = 0;
      inflater_ = std::make_unique<Inflater>(Inflater::Stream{
          .file = *file_,
          .offset = start_,
          .stored_bytes = entry_.stored_bytes,
          .name = name_,
          .on_bytes = [this](std::span<const std::byte> bytes) { crc_ = crc_of(bytes, crc_); }});
    }
    inflater_->pass_to(offset);
  }

  std::unique_ptr<Inflater> inflater_;  // Only while it is being read.
  std::uint32_t crc_ = 0;
};

}  // namespace

void check_sizes(const Entry& entry, const std::string& name) {
  if (entry.method == stored_method ? entry.bytes != entry.stored_bytes
                                    : entry.bytes / highest_ratio::deflate > entry.stored_bytes) {
    fail_damaged("{}: the member's {} bytes cannot hold {}", name, entry.stored_bytes, entry.bytes);
  }
}

std::shared_ptr<Member> open_member(std::shared_ptr<InputFile> file, const Entry& entry,
                                    std::string name) {
  check_sizes(entry, name);
  if (entry.method == stored_method) {
    return std::make_shared<StoredMember>(std::move(file), entry, std::move(name));
  }
  return std::make_shared<DeflatedMember>(std::move(file), entry, std::move(name));
}

}  // namespace nxa::zip
