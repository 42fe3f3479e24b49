#pragma once

#include <utility>

#include "base/file.hpp"
#include "formats/storage/descriptor.hpp"
#include "formats/storage/store.hpp"

namespace nxa {

/// A local file, whose offset `start` is byte 0.
class FileBlob final : public Blob {
 public:
  explicit FileBlob(File file, std::int64_t start = 0) : file_(std::move(file)), start_(start) {}

  [[nodiscard]] const std::string& name() const override { return file_.name(); }
  [[nodiscard]] ReadPrice price() const override { return {}; }
  [[nodiscard]] std::int64_t size() const override { return file_.size() - start_; }
  [[nodiscard]] FileVersion version() const override { return FileVersion::of(file_); }

  void read(std::int64_t offset, std::span<std::byte> to) const override {
    file_.read_at(start_ + offset, to);
  }

  [[nodiscard]] std::optional<std::filesystem::path> local_path() const override {
    return start_ == 0 ? std::optional(path_of(file_)) : std::nullopt;
  }

 private:
  File file_;
  std::int64_t start_;
};

}  // namespace nxa
