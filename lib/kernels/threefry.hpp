// Threefry-2x32-20, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
#pragma once

#include <array>
#include <cstdint>

#include "kernels/loops.hpp"

namespace nxa::scalar {

/// Each uint64 holds a pair of words, the low one first.
inline std::uint64_t threefry(std::uint64_t counter, std::uint64_t key) {
  using Word = std::uint32_t;
  constexpr std::array<int, 8> rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<Word, 3> keys{Word(key), Word(key >> 32), Word(key ^ key >> 32) ^ 0x1BD11BDA};
  Word x0 = Word(counter) + keys[0];
  Word x1 = Word(counter >> 32) + keys[1];
  NXA_UNROLLED
  for (int stage = 1; stage <= 5; ++stage) {
    NXA_UNROLLED
    for (int round = 4 * stage - 4; round < 4 * stage; ++round) {
      const int by = rotations[round % 8];
      x0 += x1;
      x1 = (x1 << by | x1 >> (32 - by)) ^ x0;
    }
    x0 += keys[stage % 3];
    x1 += keys[(stage + 1) % 3] + stage;
  }
  return std::uint64_t{x1} << 32 | x0;
}

}  // namespace nxa::scalar
