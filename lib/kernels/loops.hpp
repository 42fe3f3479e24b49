// For loops that are written on scalars and left to the compiler to vectorise.
#pragma once

#include <cstddef>

/// Promises that no iteration of the next loop touches what another one writes.
#if defined(__clang__)
#define NXA_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define NXA_INDEPENDENT _Pragma("GCC ivdep")
#endif

/// Unrolls the next loop, of at most 8 iterations, so that the loop around it can be vectorised.
#if defined(__clang__)
#define NXA_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define NXA_UNROLLED _Pragma("GCC unroll 8")
#endif

namespace nxa {

template <class T>
[[nodiscard]] const T* elements_at(const std::byte* data) {
  return reinterpret_cast<const T*>(data);
}

template <class T>
[[nodiscard]] T* elements_at(std::byte* data) {
  return reinterpret_cast<T*>(data);
}

}  // namespace nxa
