#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "base/file.hpp"
#include "engine/source.hpp"

namespace nxa {

/// Elements that nxa has set aside in a file of its own, from `offset` on, as they lie in a Block.
class SpooledSource final : public FlatSource {
 public:
  SpooledSource(SourceTraits traits, std::shared_ptr<const File> spool, std::int64_t offset)
      : FlatSource(std::move(traits)), spool_(std::move(spool)), offset_(offset) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    const int width = width_of(traits().dtype);
    spool_->read_at(offset_ + position * width, {to, std::size_t(count * width)});
  }

 private:
  std::shared_ptr<const File> spool_;
  std::int64_t offset_;
};

}  // namespace nxa
