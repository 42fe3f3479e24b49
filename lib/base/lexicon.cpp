#include "base/lexicon.hpp"

#include <functional>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {
namespace {

std::mutex living_mutex;
std::weak_ptr<Lexicon> living_lexicon;

}  // namespace

std::shared_ptr<Lexicon> Lexicon::shared() {
  const std::scoped_lock lock(living_mutex);
  std::shared_ptr<Lexicon> lexicon = living_lexicon.lock();
  if (!lexicon) living_lexicon = lexicon = std::make_shared<Lexicon>();
  return lexicon;
}

bool Lexicon::is_in_use() {
  const std::scoped_lock lock(living_mutex);
  return !living_lexicon.expired();
}

std::uint32_t& Lexicon::slot_for(std::string_view string) {
  for (std::size_t place = std::hash<std::string_view>()(string);; ++place) {
    std::uint32_t& slot = slots_[place & (slots_.size() - 1)];
    if (slot == 0 || strings_[slot] == string) return slot;
  }
}

std::int64_t Lexicon::number_of(std::string_view string) {
  if (string.empty()) return 0;
  const std::scoped_lock lock(mutex_);
  if (2 * strings_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), 0);
    for (std::uint32_t known = 1; known < strings_.size(); ++known)
      slot_for(strings_[known]) = known;
  }
  std::uint32_t& slot = slot_for(string);
  if (slot != 0) return slot;

  constexpr std::int64_t bookkeeping = 32;
  bytes_ += std::ssize(string) + bookkeeping;
  if (bytes_ > max_text_bytes)
    fail("the different strings are past the limit of {}", size_text(max_text_bytes));
  auto* copy = static_cast<char*>(characters_.allocate(string.size() + 1, 1));
  copy[string.copy(copy, string.size())] = '\0';
  strings_.emplace_back(copy, string.size());
  return slot = std::uint32_t(strings_.size() - 1);
}

std::string_view Lexicon::at(std::int64_t number) const {
  const std::scoped_lock lock(mutex_);
  return strings_.at(number);
}

void check_string_count(std::int64_t count) {
  if (count > max_strings)
    fail("its {} strings are past the limit of {}", grouped(count), grouped(max_strings));
}

}  // namespace nxa
