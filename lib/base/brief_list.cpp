#include "base/brief_list.hpp"

namespace nxa {

void BriefList::add(const std::string& item) {
  if (count_ < most_named_) named_ += (empty() ? "" : ", ") + item;
  ++count_;
}

std::string BriefList::text() const {
  if (count_ <= most_named_) return named_;
  return named_ + " and " + std::to_string(count_ - most_named_) + " more";
}

}  // namespace nxa
