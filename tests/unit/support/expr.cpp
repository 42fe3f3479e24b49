#include "support/expr.hpp"

#include <complex>
#include <cstdlib>
#include <cstring>

#include "array/dtype.hpp"
#include "nxa/ops.hpp"
#include "nxa/pipeline.hpp"
#include "support/catch.hpp"

namespace nxa::test {
namespace {

template <class Element>
Element take(const std::byte*& data) {
  Element element{};
  std::memcpy(&element, data, sizeof element);
  data += sizeof element;
  return element;
}

template <class Float>
std::string float_text(Float value) {
  if (value != value) return "nan";
  // Releases of fmt differ in when a float gets an exponent, but agree on a double.
  const double shortest = std::strtod(fmt::format("{}", value).c_str(), nullptr);
  const std::string text = fmt::format("{}", shortest);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string element_text(Dtype dtype, const std::byte*& data) {
  if (dtype == Dtype::boolean) return take<std::uint8_t>(data) != 0 ? "true" : "false";
  if (dtype == Dtype::int64) return std::to_string(take<std::int64_t>(data));
  if (dtype == Dtype::uint64) return std::to_string(take<std::uint64_t>(data));
  if (dtype == Dtype::float32) return float_text(take<float>(data));
  if (dtype == Dtype::float64) return float_text(take<double>(data));
  const std::string real = element_text(part_of(dtype), data);
  const std::string imag = element_text(part_of(dtype), data);
  return real + (imag.starts_with('-') ? "" : "+") + imag + "j";
}

std::string nested_text(const Array& array, int axis, const std::byte*& data) {
  if (axis == array.rank()) return element_text(array.dtype(), data);
  std::string text = "[";
  for (std::int64_t i = 0; i < array.shape()[axis]; ++i) {
    text += (i == 0 ? "" : ", ") + nested_text(array, axis + 1, data);
  }
  return text + "]";
}

/// A dtype that holds every value of `dtype`, and that element_text reads.
Dtype readable(Dtype dtype) {
  if (kind_of(dtype) == Kind::boolean) return Dtype::boolean;
  if (kind_of(dtype) == Kind::integer) return is_signed(dtype) ? Dtype::int64 : Dtype::uint64;
  return bits_of(dtype) < 32 ? Dtype::float32 : dtype;
}

}  // namespace

std::string values_of(const Expr& expr) {
  const Array array = evaluate(cast(expr, readable(expr.dtype())));
  const Claim claim(array.buffer());
  const std::byte* data = claim.bytes().data();
  return nested_text(array, 0, data);
}

std::string described(const Expr& expr) {
  bool warned = false;
  const Array array = evaluate(expr, {.on_warning = [&](const std::string&) { warned = true; }});
  return fmt::format("{} {}{}", expr.dtype(), values_of(array), warned ? "; warns" : "");
}

void check_results(std::initializer_list<Case> cases) {
  for (const Case& one : cases) {
    const std::string pipeline(one.pipeline);
    CAPTURE(pipeline);
    CHECK(described(Pipeline(pipeline).apply()) == std::string(one.expected));
  }
}

void check_errors(std::initializer_list<Case> cases) {
  for (const Case& one : cases) {
    const std::string pipeline(one.pipeline);
    const std::string expected(one.expected);
    CAPTURE(pipeline, expected);
    CHECK_ERROR(evaluate(Pipeline(pipeline).apply()), expected);
  }
}

}  // namespace nxa::test
