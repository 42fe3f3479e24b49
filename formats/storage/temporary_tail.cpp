#include "formats/storage/temporary_tail.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <tuple>

namespace nxa {
namespace {

std::atomic<TemporaryTail*> latest;

}  // namespace

TemporaryTail::TemporaryTail(const File& file, std::int64_t length)
    : descriptor_(file.descriptor()), length_(length) {
  if (file.size() > length && ftruncate(descriptor_, length) != 0) file.fail_to("write");
  latest = this;
}

TemporaryTail::~TemporaryTail() {
  if (!is_kept_) std::ignore = ftruncate(descriptor_, length_);
  keep();
}

void TemporaryTail::keep() {
  TemporaryTail* expected = this;
  latest.compare_exchange_strong(expected, nullptr);
  is_kept_ = true;
}

void cut_temporary_tail() noexcept {
  const TemporaryTail* tail = latest.exchange(nullptr);
  if (tail == nullptr) return;
  // Other threads write on until the process ends.
  const int file = dup(tail->descriptor_);
  dup2(open("/dev/null", O_RDWR), tail->descriptor_);
  std::ignore = ftruncate(file, tail->length_);
}

}  // namespace nxa
