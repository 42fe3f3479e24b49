#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "formats/gguf/tensor_type.hpp"
#include "support/simd.hpp"

namespace nxa::gguf {
namespace {

// tests/interop/test_gguf.py compares the best target with the gguf package.
TEST_CASE("every SIMD target decodes quantised blocks to the same bits", "[gguf]") {
  constexpr int blocks = 200;
  const TensorType& type = *find_type(GENERATE(2, 3, 6, 7, 8, 10, 11, 12, 13, 14, 39));
  CAPTURE(type.name);
  std::mt19937 random(type.code);
  std::vector<std::uint8_t> stored(std::size_t{blocks} * type.bytes);
  for (std::uint8_t& byte : stored) byte = random();

  std::vector<std::uint32_t> first;
  test::for_each_simd_target([&] {
    std::vector<float> values(std::size_t{blocks} * type.elements);
    decoder_of (*type.scheme)(stored.data(), type.bytes, blocks, values.data());
    std::vector<std::uint32_t> bits;
    bits.reserve(values.size());
    for (const float value : values) {
      bits.push_back(std::isnan(value) ? 1 : std::bit_cast<std::uint32_t>(value));
    }
    if (first.empty()) first = bits;
    REQUIRE((bits == first));
  });
}

}  // namespace
}  // namespace nxa::gguf
