// An array that is several stored ones, end to end, so that their chunks can be copied as they are.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/source.hpp"

namespace nxa {

class Reader;

struct Parts {
  struct Part {
    std::string name;
    std::int64_t start = 0;  ///< Along the axis, at the start of a chunk.
  };

  int axis = 0;
  std::string chunk_coding;  ///< As in ArrayInfo; that of all.
  std::vector<Part> parts;

  /// The file of a part, as it was when it was joined.
  std::function<std::shared_ptr<const Reader>(std::size_t number)> open;
};

/// Has the elements of another source, which are those of the parts.
class PartedSource final : public Source {
 public:
  PartedSource(std::shared_ptr<Source> joined, Parts parts)
      : Source(joined->traits()),
        joined_(std::move(joined)),
        parts_(std::make_shared<const Parts>(std::move(parts))) {}

  [[nodiscard]] const std::shared_ptr<const Parts>& parts() const { return parts_; }

  void read(const Box& box, const Block& to) override { joined_->read(box, to); }
  void set_cache_bytes(std::int64_t bytes) override { joined_->set_cache_bytes(bytes); }
  void finish() override { joined_->finish(); }

 private:
  std::shared_ptr<Source> joined_;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace nxa
