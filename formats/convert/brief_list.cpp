#include "formats/convert/brief_list.hpp"

namespace nxa {
namespace {

constexpr std::int64_t most_named = 6;

}  // namespace

void BriefList::add(const std::string& item) {
  if (count_ < most_named) named_ += (empty() ? "" : ", ") + item;
  ++count_;
}

std::string BriefList::text() const {
  if (count_ <= most_named) return named_;
  return named_ + " and " + std::to_string(count_ - most_named) + " more";
}

}  // namespace nxa
