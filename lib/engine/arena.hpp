#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

namespace nxa {

/// Memory that is taken and given back like a stack, from slabs that it keeps.
class Arena {
 public:
  using MakeSlab = std::function<std::shared_ptr<std::byte>(std::int64_t bytes)>;

  struct Mark {
    std::size_t slab = 0;  ///< The one being filled.
    std::int64_t used = 0;

    friend bool operator==(const Mark&, const Mark&) = default;
  };

  explicit Arena(MakeSlab make_slab) : make_slab_(std::move(make_slab)) {}

  /// With any content, aligned to a cache line.
  [[nodiscard]] std::byte* allocate(std::int64_t bytes);

  [[nodiscard]] Mark mark() const { return top_; }
  void free_back_to(Mark mark) { top_ = mark; }

 private:
  struct Slab {
    std::shared_ptr<std::byte> memory;
    std::int64_t size = 0;
  };

  MakeSlab make_slab_;
  std::vector<Slab> slabs_;
  Mark top_;
};

}  // namespace nxa
