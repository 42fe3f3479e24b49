#pragma once

#include <cstdint>
#include <string>

namespace nxa {

/// Any number of items for one message, which names the first few and counts the others.
class BriefList {
 public:
  explicit BriefList(int most_named = 6) : most_named_(most_named) {}

  void add(const std::string& item);

  [[nodiscard]] bool empty() const { return count_ == 0; }

  /// "a, b, c and 7 more"
  [[nodiscard]] std::string text() const;

 private:
  int most_named_;
  std::string named_;
  std::int64_t count_ = 0;
};

}  // namespace nxa
