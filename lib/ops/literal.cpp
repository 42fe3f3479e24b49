#include "ops/literal.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "kernels/cast.hpp"

namespace nxa::ops {
namespace {

template <class Element, class Convert>
Array filled(Dtype dtype, const Literal& literal, Convert convert) {
  Array array(dtype, literal.shape);
  const Claim claim(array.buffer());
  std::byte* to = claim.writable_bytes().data();
  for (const Number& number : literal.numbers) {
    const auto element = static_cast<Element>(convert(number));
    std::memcpy(to, &element, sizeof element);
    to += sizeof element;
  }
  return array;
}

/// The numbers in a dtype that keeps them exact, if there is one.
Array array_of(const Literal& literal) {
  const Kind kind = literal.kind();
  if (kind == Kind::complex) {
    return filled<std::complex<double>>(Dtype::complex128, literal, complex_of);
  }
  if (kind == Kind::boolean) return filled<bool>(Dtype::boolean, literal, integer_of);
  if (kind == Kind::integer) {
    for (const Dtype dtype : {Dtype::int64, Dtype::uint64}) {
      if (!exceeds(literal, dtype)) return filled<std::uint64_t>(dtype, literal, integer_of);
    }
  }
  return filled<double>(Dtype::float64, literal, real_of);
}

/// `array` cast now, unless that loses range or needs packing.
std::optional<Array> cast_at_once(const Array& array, Dtype dtype) {
  if (array.dtype() == dtype) return array;
  if (is_sub_byte(dtype)) return std::nullopt;
  Array result(dtype, array.shape());
  if (array.size() == 0) return result;
  const Claim from(array.buffer());
  const Claim to(result.buffer());
  const CastKernel kernel(array.dtype(), dtype, Overflow::warn);
  if (kernel(from.bytes().data(), to.writable_bytes().data(), array.size())) return std::nullopt;
  return result;
}

const Number* first_excess(const Literal& literal, Dtype dtype) {
  if (kind_of(dtype) != Kind::integer || literal.kind() > Kind::integer) return nullptr;
  const IntegerRange range = range_of(dtype);
  const auto excess = std::ranges::find_if(
      literal.numbers, [&](const Number& number) { return !range.holds(integer_of(number)); });
  return excess == literal.numbers.end() ? nullptr : &*excess;
}

}  // namespace

Integer integer_of(const Number& number) {
  if (const bool* flag = std::get_if<bool>(&number)) return *flag ? 1 : 0;
  return std::get<Integer>(number);
}

double real_of(const Number& number) {
  if (const double* real = std::get_if<double>(&number)) return *real;
  return static_cast<double>(integer_of(number));
}

std::complex<double> complex_of(const Number& number) {
  if (const auto* complex = std::get_if<std::complex<double>>(&number)) return *complex;
  return real_of(number);
}

Kind Literal::kind() const {
  Kind highest = numbers.empty() ? Kind::floating : Kind::boolean;
  for (const Number& number : numbers) highest = std::max(highest, kind_of(number));
  return highest;
}

IntegerRange range_of(Dtype dtype) {
  const Integer count = Integer{1} << bits_of(dtype);
  return is_signed(dtype) ? IntegerRange{-count / 2, count / 2 - 1} : IntegerRange{0, count - 1};
}

bool exceeds(const Literal& literal, Dtype dtype) {
  return first_excess(literal, dtype) != nullptr;
}

void check_fits(std::string_view operation, const Literal& literal, Dtype dtype) {
  const Number* excess = first_excess(literal, dtype);
  if (excess == nullptr) return;
  const IntegerRange range = range_of(dtype);
  fail("{}: {} does not fit {}, which holds {} to {}; use a {}", operation, integer_of(*excess),
       dtype, range.lo, range.hi, bits_of(dtype) < 64 ? "wider dtype" : "float");
}

Literal clamped(Literal literal, IntegerRange range) {
  for (Number& number : literal.numbers) {
    const Integer value = integer_of(number);
    number = std::clamp(value, range.lo, range.hi);
  }
  return literal;
}

NodePtr literal_node(std::string_view operation, const Literal& literal, Dtype dtype,
                     Dtype held_as) {
  const Array exact = array_of(literal);
  std::optional<Array> ready = cast_at_once(exact, dtype);
  if (ready) ready = cast_at_once(*ready, held_as);
  if (ready) return graph::constant(*ready);
  NodePtr node = graph::constant(exact);
  for (const Dtype next : {dtype, held_as}) {
    if (graph::dtype_of(node) == next) continue;
    node = graph::cast(node, next, Overflow::error,
                       fmt::format("the cast of a constant to {} in '{}'", next, operation));
  }
  return node;
}

}  // namespace nxa::ops
