#include "kernels/number_text.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <cstdint>
#include <string_view>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

/// The dtype that C++ has a type for, and that prints the same.
Dtype wide_dtype(Dtype dtype, NumberStyle style) {
  switch (kind_of(dtype)) {
    case Kind::boolean: return style == NumberStyle::csv ? Dtype::uint64 : Dtype::uint8;
    case Kind::integer: return is_signed(dtype) ? Dtype::int64 : Dtype::uint64;
    case Kind::floating: return dtype == Dtype::float64 ? dtype : Dtype::float32;
    case Kind::complex: break;
  }
  return dtype;
}

template <class Value>
Value widened(const CastKernel& widen, const std::byte* element) {
  Value value{};
  widen(element, reinterpret_cast<std::byte*>(&value), 1);
  return value;
}

template <class Integer>
void append_integer(Integer value, std::string& text) {
  std::array<char, 24> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

/// Appends "1.25e+02" as "125.0", unless it is very large or small. The digits stay the shortest
/// ones, where to_chars's own fixed notation would spell out the binary value.
void append_decimal(std::string_view scientific, std::string& text) {
  const std::size_t e = scientific.find('e');
  int exponent = 0;
  for (const char digit : scientific.substr(e + 2)) exponent = exponent * 10 + (digit - '0');
  if (scientific[e + 1] == '-') exponent = -exponent;
  if (exponent < -4 || exponent >= 16) {
    text += scientific;
    return;
  }
  const std::string_view rest = e > 1 ? scientific.substr(2, e - 2) : "";
  if (exponent < 0) text.append("0.000", 1 - exponent);
  text += scientific[0];
  if (exponent < 0) {
    text += rest;
  } else if (exponent < std::ssize(rest)) {
    text.append(rest, 0, exponent).append(".").append(rest, exponent);
  } else {
    text.append(rest).append(exponent - rest.size(), '0').append(".0");
  }
}

template <class Float>
void append_float(Float value, NumberStyle style, std::string& text) {
  const bool json = style == NumberStyle::json;
  if (std::isnan(value)) {
    text += json ? R"("NaN")" : "nan";
  } else if (std::isinf(value) && value > 0) {
    text += json ? R"("Infinity")" : "inf";
  } else if (std::isinf(value)) {
    text += json ? R"("-Infinity")" : "-inf";
  } else {
    if (std::signbit(value)) text += '-';
    std::array<char, 32> digits{};
    const auto written =
        std::to_chars(digits.begin(), digits.end(), std::abs(value), std::chars_format::scientific);
    append_decimal({digits.data(), written.ptr}, text);
  }
}

template <class Float>
void append_complex(std::complex<Float> value, NumberStyle style, std::string& text) {
  const bool json = style == NumberStyle::json;
  if (json) text += '[';
  append_float(value.real(), style, text);
  if (json) {
    text += ", ";
  } else if (!std::signbit(value.imag()) || std::isnan(value.imag())) {
    text += '+';
  }
  append_float(value.imag(), style, text);
  text += json ? ']' : 'j';
}

}  // namespace

NumberText::NumberText(Dtype dtype, NumberStyle style)
    : wide_(wide_dtype(dtype, style)), widen_(dtype, wide_, Overflow::warn), style_(style) {}

void NumberText::append(const std::byte* element, std::string& text) const {
  switch (wide_) {
    case Dtype::int64: return append_integer(widened<std::int64_t>(widen_, element), text);
    case Dtype::uint64: return append_integer(widened<std::uint64_t>(widen_, element), text);
    case Dtype::float32: return append_float(widened<float>(widen_, element), style_, text);
    case Dtype::float64: return append_float(widened<double>(widen_, element), style_, text);
    case Dtype::complex64:
      return append_complex(widened<std::complex<float>>(widen_, element), style_, text);
    case Dtype::complex128:
      return append_complex(widened<std::complex<double>>(widen_, element), style_, text);
    default: text += *element == std::byte{0} ? "false" : "true";
  }
}

std::string nested_list(const Array& array, NumberStyle style) {
  if (array.size() == 0) return "[]";
  const Dtype dtype = array.dtype();
  const NumberText number(dtype, style);
  const Claim claim(array.buffer());
  std::string text;
  for_each_index(array.shape(), [&](const Dims& index) {
    if (!text.empty()) text += ", ";
    for (int axis = array.rank() - 1; axis >= 0 && index[axis] == 0; --axis) text += '[';
    const std::int64_t position = array.layout().position(index);
    if (is_sub_byte(dtype)) {
      std::byte element{};
      unpack_elements(claim.bytes().data(), position, 1, bits_of(dtype), &element);
      number.append(&element, text);
    } else {
      number.append(claim.bytes().data() + position * width_of(dtype), text);
    }
    for (int axis = array.rank() - 1; axis >= 0 && index[axis] + 1 == array.shape()[axis]; --axis) {
      text += ']';
    }
  });
  return text;
}

}  // namespace nxa
