#include "kernels/door.hpp"

#include <utility>

#include "array/dtype.hpp"
#include "array/storage.hpp"
#include "base/fail.hpp"

namespace nxa {
namespace {

/// The addresses of the bytes that the array's span touches.
std::pair<std::uintptr_t, std::uintptr_t> byte_range(const Array& array) {
  const Span span = array.layout().span();
  const std::uintptr_t start = array.buffer().address();
  return {start + span.lo * bits_of(array.dtype()) / 8,
          start + packed_bytes(array.dtype(), span.hi)};
}

bool share_bytes(const Array& a, const Array& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const bool both_on_host = a.buffer().addressable() && b.buffer().addressable();
  if (!both_on_host && &Buffer::Storage::of(a.buffer()) != &Buffer::Storage::of(b.buffer()))
    return false;
  const auto [a_lo, a_hi] = byte_range(a);
  const auto [b_lo, b_hi] = byte_range(b);
  return a_lo < b_hi && b_lo < a_hi;
}

}  // namespace

Door::Door(std::string_view operation, std::span<const Array> read, std::span<const Array> written,
           Reach reach)
    : operation_(operation), operands_(read.begin(), read.end()), read_count_(read.size()) {
  operands_.insert(operands_.end(), written.begin(), written.end());
  claims_.reserve(operands_.size());
  try {
    for (const Array& operand : operands_) claims_.emplace_back(operand.buffer());
  } catch (const Refused& refused) {
    refuse(refused.cause(), refused.what());
  }
  for (const Array& operand : operands_) {
    if (reach == Reach::host && !operand.buffer().addressable()) {
      refuse(Refusal::off_host, "an operand is on a device, where the host cannot address it");
    }
  }
  for (std::size_t i = read_count_; i < operands_.size(); ++i) check_written(i);
}

void Door::check_written(std::size_t operand) const {
  const Array& target = operands_[operand];
  if (!target.buffer().writable()) refuse(Refusal::read_only, "the destination is read-only");
  if (!target.layout().distinct()) {
    refuse(Refusal::repeated_elements,
           fmt::format("the destination's strides {} repeat elements", target.layout().strides()));
  }
  for (std::size_t other = 0; other < operand; ++other) {
    if (share_bytes(target, operands_[other])) {
      refuse(Refusal::overlapping, "the destination shares bytes with another operand");
    }
  }
}

void Door::leave_running(const std::shared_ptr<Fence>& fence) const {
  for (const Array& operand : operands_) Buffer::Storage::of(operand.buffer()).add_work(fence);
}

void Door::refuse(Refusal cause, std::string_view why) const {
  std::string operands;
  for (const Array& operand : operands_) {
    operands +=
        fmt::format("{}{} {}", operands.empty() ? "" : ", ", operand.dtype(), operand.shape());
  }
  throw Refused(cause, fmt::format("{}: {} (operands: {})", operation_, why, operands));
}

}  // namespace nxa
