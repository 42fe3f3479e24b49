// The running states of many reductions or scans, laid out for vector loops.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "kernels/unaligned.hpp"

/// Goes before a loop of which no round touches what another writes. Unrolling the last
/// few rounds would only cost compile time.
#if defined(__clang__)
#define NXA_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define NXA_INDEPENDENT_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace nxa {

/// States in memory. Each word of theirs has a plane of its own, in which the lanes are contiguous.
struct States {
  std::byte* data = nullptr;
  std::int64_t plane_bytes = 0;  ///< From one plane to the next.
};

/// State is a std::array of words.
template <class State>
[[nodiscard]] State load_state(States states, std::int64_t lane) {
  State state;
  for (int k = 0; k < std::ssize(state); ++k) {
    state[k] =
        load_unaligned<typename State::value_type>(states.data + k * states.plane_bytes, lane);
  }
  return state;
}

template <class State>
void store_state(const State& state, States states, std::int64_t lane) {
  for (int k = 0; k < std::ssize(state); ++k) {
    store_unaligned(state[k], states.data + k * states.plane_bytes, lane);
  }
}

}  // namespace nxa
