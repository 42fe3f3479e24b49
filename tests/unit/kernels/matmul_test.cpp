#include "kernels/matmul.hpp"

#include <complex>
#include <cstring>
#include <vector>

#include "array/memory.hpp"
#include "kernels/unaligned.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace nxa::test {
namespace {

/// Gaussian integers modulo 2^64. Small ones are exact in every float dtype and order of summing.
struct Number {
  std::uint64_t real = 0;
  std::uint64_t imag = 0;
};

void store(Number number, Dtype dtype, std::byte* to) {
  const auto real = std::int64_t(number.real);
  const auto imag = std::int64_t(number.imag);
  switch (dtype) {
    case Dtype::float32: return store_unaligned(float(real), to);
    case Dtype::float64: return store_unaligned(double(real), to);
    case Dtype::complex64: return store_unaligned(std::array{float(real), float(imag)}, to);
    case Dtype::complex128: return store_unaligned(std::array{double(real), double(imag)}, to);
    default: std::memcpy(to, &real, width_of(dtype));
  }
}

/// Random numbers, with gaps and in any order of axes.
struct Operand {
  Operand(Random& random, Dtype of, Dims extents, bool contiguous_rows)
      : dtype(of), shape(std::move(extents)) {
    Dims order = random.one_in(2) ? all_axes(shape.size()) : random.permutation(shape.size());
    if (contiguous_rows) std::iter_swap(std::ranges::max_element(order), order.end() - 1);
    Dims padded = shape;
    for (std::int64_t& extent : padded) extent += random.one_in(4);
    strides = dense_strides(padded, order);
    numbers.resize(product(padded));
    for (Number& number : numbers) {
      number.real = kind_of(dtype) == Kind::integer ? random.bits() : random.integer(-9, 9);
      number.imag = kind_of(dtype) == Kind::complex ? random.integer(-9, 9) : 0;
    }
    for (int axis = 0; axis < shape.size() - contiguous_rows; ++axis) {
      if (!random.one_in(8)) continue;
      offset += (shape[axis] - 1) * strides[axis];
      strides[axis] *= -1;
    }
    bytes = encoded();
  }

  [[nodiscard]] std::vector<std::byte> encoded() const {
    const int width = width_of(dtype);
    std::vector<std::byte> all(numbers.size() * width);
    for (std::size_t i = 0; i < numbers.size(); ++i) store(numbers[i], dtype, &all[i * width]);
    return all;
  }

  /// Axes of extent 1 broadcast.
  Number* at(const Dims& index) {
    std::int64_t position = offset;
    for (int axis = 0; axis < shape.size(); ++axis) {
      position += index[axis] % shape[axis] * strides[axis];
    }
    return &numbers[position];
  }

  Block block() { return {&bytes[offset * width_of(dtype)], dtype, shape, strides}; }

  Dtype dtype;
  Dims shape;
  Dims strides;
  std::int64_t offset = 0;
  std::vector<Number> numbers;
  std::vector<std::byte> bytes;
};

void check_product(Random& random, Dtype dtype, const Dims& batch, const Dims& mnk) {
  const auto shape_of = [&](std::int64_t rows, std::int64_t columns, bool may_broadcast) {
    Dims shape = batch;
    for (std::int64_t& extent : shape) extent = may_broadcast && random.one_in(2) ? 1 : extent;
    shape.push_back(rows);
    shape.push_back(columns);
    return shape;
  };
  const std::int64_t depth = mnk[2];
  Operand a(random, dtype, shape_of(mnk[0], depth, true), false);
  Operand b(random, dtype, shape_of(depth, mnk[1], true), false);
  Operand c(random, dtype, shape_of(mnk[0], mnk[1], false), true);
  const bool add = random.one_in(2);
  CAPTURE(dtype, a.shape, a.strides, b.shape, b.strides, c.strides, add);

  const std::int64_t a_step = a.strides.back();
  const std::int64_t b_step = b.strides[batch.size()];
  for_each_index(c.shape, [&](const Dims& index) {
    Dims row = index;
    Dims column = index;
    row.back() = column[batch.size()] = 0;
    const Number* left = a.at(row);
    const Number* right = b.at(column);
    Number& sum = *c.at(index);
    if (!add) sum = {};
    for (std::int64_t p = 0; p < depth; ++p) {
      const Number x = left[p * a_step];
      const Number y = right[p * b_step];
      sum.real += x.real * y.real - x.imag * y.imag;
      sum.imag += x.real * y.imag + x.imag * y.real;
    }
  });
  const std::vector<std::byte> before = c.bytes;
  const std::vector<std::byte> expected = c.encoded();
  const Memory scratch = allocate_memory(matmul_scratch_bytes);
  for_each_simd_target([&] {
    c.bytes = before;
    multiply_matrices(a.block(), b.block(), c.block(), add, scratch.get());
    CHECK((c.bytes == expected));
  });
}

TEST_CASE("matrix products are exact on whole numbers, at any size and strides") {
  const Dtype dtype = GENERATE(Dtype::float32, Dtype::float64, Dtype::complex64, Dtype::complex128,
                               Dtype::int16, Dtype::uint32, Dtype::int64);
  Random random(static_cast<int>(dtype));
  for (int round = 0; round < 80; ++round) {
    Dims mnk;
    while (mnk.size() < 3)
      mnk.push_back(random.integer(1, random.choice(std::array{1, 4, 20, 70})));
    check_product(random, dtype, random.shape(product(mnk) < 2000 ? 3 : 0, 3), mnk);
  }
  // Past the edges of the packed blocks.
  for (const Dims& mnk :
       {Dims{7, 530, 260}, Dims{1, 1, 1000}, Dims{5, 1, 777}, Dims{1, 300, 300}}) {
    check_product(random, dtype, {}, mnk);
  }
}

}  // namespace
}  // namespace nxa::test
