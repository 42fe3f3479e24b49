#include "formats/elements/exponent_source.hpp"

#include <cmath>
#include <cstring>
#include <utility>

#include "array/memory.hpp"

namespace nxa {
namespace {

class ExponentSource final : public FlatSource {
 public:
  ExponentSource(SourceTraits traits, std::shared_ptr<FlatSource> bytes)
      : FlatSource(std::move(traits)), bytes_(std::move(bytes)) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    thread_local Scratch scratch;
    std::byte* stored = scratch.take(count);
    bytes_->read_run(position, count, stored);
    for (std::int64_t i = 0; i < count; ++i) {
      const int exponent = std::to_integer<int>(stored[i]);
      const float value = exponent == 255 ? std::nanf("") : std::ldexp(1.0F, exponent - 127);
      std::memcpy(to + i * sizeof value, &value, sizeof value);
    }
  }

 private:
  std::shared_ptr<FlatSource> bytes_;
};

}  // namespace

std::shared_ptr<FlatSource> exponent_source(std::shared_ptr<FlatSource> bytes) {
  SourceTraits traits = bytes->traits();
  traits.dtype = Dtype::float32;
  return std::make_shared<ExponentSource>(std::move(traits), std::move(bytes));
}

}  // namespace nxa
