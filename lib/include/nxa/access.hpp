// The elements of an addressable array as C++ values.
//
// get, set, to_vector and from_vector convert by the rules of cast, so floats are rounded once.
// They throw Refused (wrong_dtype) rather than convert to a lower Kind, and Error, having written
// nothing, for a value that the target cannot hold. All here throw Refused if the array cannot be
// claimed or is off host, and those that write if it is read-only or not distinct.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "nxa/array.hpp"
#include "nxa/error.hpp"

namespace nxa {

/// The C++ types that have a dtype.
template <class T>
concept Element =
    (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <Element T>
inline constexpr Dtype dtype_for = [] {
  using enum Dtype;
  constexpr std::size_t size = sizeof(T);
  if (std::same_as<T, bool>) return boolean;
  if (std::floating_point<T>) return size == 4 ? float32 : float64;
  if (!std::integral<T>) return size == 8 ? complex64 : complex128;
  if (std::is_signed_v<T>) return size == 1 ? int8 : size == 2 ? int16 : size == 4 ? int32 : int64;
  return size == 1 ? uint8 : size == 2 ? uint16 : size == 4 ? uint32 : uint64;
}();

/// Returns `visit(T())` for the smallest Element that holds each value of `dtype`: float for the
/// narrower floats, a byte for the 4-bit integers, and bool for bit.
template <class Visit>
decltype(auto) visit_dtype(Dtype dtype, Visit&& visit) {
  using enum Dtype;
  // NOLINTBEGIN(bugprone-branch-clone): the types differ.
  switch (dtype) {
    case float64: return visit(double());
    case int64: return visit(std::int64_t());
    case uint64: return visit(std::uint64_t());
    case int32: return visit(std::int32_t());
    case uint32: return visit(std::uint32_t());
    case int16: return visit(std::int16_t());
    case uint16: return visit(std::uint16_t());
    case int8:
    case int4: return visit(std::int8_t());
    case uint8:
    case uint4: return visit(std::uint8_t());
    case complex128: return visit(std::complex<double>());
    case complex64: return visit(std::complex<float>());
    case boolean:
    case bit: return visit(bool());
    default: return visit(float());
  }
  // NOLINTEND(bugprone-branch-clone)
}

/// Private to the library.
namespace detail {
void get(const Array& array, const Dims& index, Dtype type, void* value);
void set(const Array& array, const Dims& index, Dtype type, const void* value);
void read_values(const Array& array, Dtype type, void* values);
Array array_of_values(const Array& values, Dtype dtype);
Array array_over(const Buffer& memory, Dtype dtype, const Dims& shape);
std::pair<Claim, void*> claim_span(const Array& array, Dtype type, bool writable);
}  // namespace detail

/// One element. Throws Error unless `index` has an entry for each axis, from 0 to below its extent.
template <Element T>
[[nodiscard]] T get(const Array& array, const Dims& index) {
  T value{};
  detail::get(array, index, dtype_for<T>, &value);
  return value;
}

/// Threads may get and set different elements at once, even those that share a byte.
template <Element T>
void set(const Array& array, const Dims& index, T value) {
  detail::set(array, index, dtype_for<T>, &value);
}

/// The elements in C order.
template <Element T>
[[nodiscard]] std::vector<T> to_vector(const Array& array) {
  std::vector<std::conditional_t<std::same_as<T, bool>, char, T>> values(array.size());
  detail::read_values(array, dtype_for<T>, values.data());
  if constexpr (std::same_as<T, bool>) {
    return std::vector<bool>(values.begin(), values.end());
  } else {
    return values;
  }
}

/// A C-contiguous array over the caller's memory, which must outlive every handle; read-only if T
/// is const. Throws Refused (shape_mismatch) unless `shape` has as many elements.
template <class T, std::size_t extent>
  requires Element<std::remove_const_t<T>>
[[nodiscard]] Array from_span(std::span<T, extent> values, const Dims& shape) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  const std::span bytes(reinterpret_cast<Byte*>(values.data()), values.size_bytes());
  return detail::array_over(Buffer::wrap(bytes), dtype_for<std::remove_const_t<T>>, shape);
}

/// A fresh array of these values in C order. Throws as from_span.
template <Element T>
[[nodiscard]] Array from_vector(const std::vector<T>& values, const Dims& shape,
                                Dtype dtype = dtype_for<T>) {
  if constexpr (std::same_as<T, bool>) {
    const std::vector<char> bytes(values.begin(), values.end());
    const Array flags = *from_span(std::span(bytes), shape).view_as(Dtype::boolean);
    return detail::array_of_values(flags, dtype);
  } else {
    return detail::array_of_values(from_span(std::span(values), shape), dtype);
  }
}

/// Returns `use(std::span<T>)` over the array's own memory, holding a shared claim meanwhile.
/// Unless T is const, the array is written. Throws Refused (wrong_dtype), naming both, unless T is
/// exactly its dtype, and Error unless it is contiguous. Other dtypes, and bool, whose bytes may be
/// above 1, are reached through Array::view_as.
template <class T, class Use>
  requires(Element<std::remove_const_t<T>> && !std::same_as<const T, const bool>)
decltype(auto) with_span(const Array& array, Use&& use) {
  const auto [claim, first] =
      detail::claim_span(array, dtype_for<std::remove_const_t<T>>, !std::is_const_v<T>);
  return use(std::span<T>(static_cast<T*>(first), array.size()));
}

/// That span, to keep. It holds no claim, and is valid while a handle on the buffer lives.
template <class T>
[[nodiscard]] std::span<T> as_span(const Array& array) {
  return with_span<T>(array, [](std::span<T> elements) { return elements; });
}

}  // namespace nxa
