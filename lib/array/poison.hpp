// Tells AddressSanitizer which parts of mapped or reused memory are in use, as it only knows the
// heap's own pieces. In other builds these do nothing.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__SANITIZE_ADDRESS__)
#define NXA_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define NXA_ADDRESS_SANITIZER
#endif
#endif

#ifdef NXA_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace nxa {

#ifdef NXA_ADDRESS_SANITIZER
inline void poison(const std::byte* data, std::int64_t bytes) {
  __asan_poison_memory_region(data, bytes);
}
inline void unpoison(const std::byte* data, std::int64_t bytes) {
  __asan_unpoison_memory_region(data, bytes);
}
#else
inline void poison(const std::byte* /*data*/, std::int64_t /*bytes*/) {}
inline void unpoison(const std::byte* /*data*/, std::int64_t /*bytes*/) {}
#endif

}  // namespace nxa
