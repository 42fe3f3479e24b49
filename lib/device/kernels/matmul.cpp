// Matrix products in tiles: a group takes both operands through its shared memory.
#include <algorithm>
#include <array>
#include <limits>

#include "base/fail.hpp"
#include "device/blas.hpp"
#include "device/kernels.hpp"
#include "device/kernels/launch.hpp"
#include "kernels/matmul.hpp"

namespace nxa::device {
namespace {

constexpr int threads_across = 8;
constexpr int results_across = 4;  // Of one thread.
constexpr int tile_edge = threads_across * results_across;

constexpr std::string_view matmul_kernel = R"(
#define EDGE (ACROSS * EACH)
#define DEPTH 16
typedef struct { i64 rows, columns, inner, accumulate, to[2], a[2], b[2]; } Product;

KERNEL void multiply(const Product p, BLOCK(to), BLOCK(a), BLOCK(b),
                     const Index extent) {
  SHARED T left[DEPTH * EDGE];
  SHARED T right[DEPTH * EDGE];
  const i64 wide = (p.columns + EDGE - 1) / EDGE, high = (p.rows + EDGE - 1) / EDGE;
  const i64 top = GROUP / wide % high * EDGE, start = GROUP % wide * EDGE;
  const Index index = index_of(GROUP / wide / high, extent);
  GLOBAL T* lefts = ELEMENT(T, a);
  GLOBAL T* rights = ELEMENT(T, b);
  const int y = (int)THREAD / ACROSS, x = (int)THREAD % ACROSS;
  const T zero = {0};
  T sums[EACH * EACH];
  for (int i = 0; i < EACH * EACH; ++i) sums[i] = zero;
  for (i64 first = 0; first < p.inner; first += DEPTH) {
    for (int i = (int)THREAD; i < DEPTH * EDGE; i += ACROSS * ACROSS) {
      T value = zero;
      i64 k = first + i % DEPTH;
      const i64 row = top + i / DEPTH, column = start + i % EDGE;
      if (k < p.inner && row < p.rows) value = lefts[row * p.a[0] + k * p.a[1]];
      left[i] = value;
      value = zero;
      k = first + i / EDGE;
      if (k < p.inner && column < p.columns) value = rights[k * p.b[0] + column * p.b[1]];
      right[i] = value;
    }
    BARRIER();
    for (int k = 0; k < DEPTH; ++k) {
      #pragma unroll
      for (int i = 0; i < EACH * EACH; ++i) {
        sums[i] = plus(sums[i], times(left[(y + i / EACH * ACROSS) * DEPTH + k],
                                      right[k * EDGE + x + i % EACH * ACROSS]));
      }
    }
    BARRIER();
  }
  GLOBAL T* results = ELEMENT(T, to);
  #pragma unroll
  for (int i = 0; i < EACH * EACH; ++i) {
    const i64 row = top + y + i / EACH * ACROSS, column = start + x + i % EACH * ACROSS;
    if (row < p.rows && column < p.columns) {
      GLOBAL T* result = results + row * p.to[0] + column * p.to[1];
      T sum = sums[i];
      if (p.accumulate) sum = plus(*result, sum);
      *result = sum;
    }
  }
}
)";

constexpr std::int64_t largest_int = std::numeric_limits<int>::max();

std::optional<Gemm::Matrix> as_blas_matrix(const ConstBlock& block) {
  const int row = block.rank() - 2;
  for (const int along : {row + 1, row}) {
    const int across = 2 * row + 1 - along;
    const std::int64_t length = block.shape[along];
    const std::int64_t leading = block.shape[across] == 1 ? length : block.strides[across];
    if ((length == 1 || block.strides[along] == 1) && leading >= length &&
        std::max(leading, block.shape[across]) <= largest_int) {
      return Gemm::Matrix{.transposed = along == row, .leading = static_cast<int>(leading)};
    }
  }
  return std::nullopt;
}

/// Whether the device's BLAS took the walk's batches. `blocks` are the result and the operands.
bool hand_to_blas(Driver& driver, std::span<const ConstBlock> blocks, const Walk& walk,
                  bool accumulate) {
  constexpr double worth_loading_for = 0x1p22;  // Multiplications in one panel.
  auto* blas = dynamic_cast<Blas*>(&driver);
  std::optional<Gemm> gemm = as_gemm(blocks[1], blocks[2], blocks[0]);
  if (blas == nullptr || !gemm || walk.count != walk.extent[0] || walk.count > largest_int) {
    return false;
  }
  if (double(walk.count) * gemm->m * gemm->n * gemm->k < worth_loading_for) return false;
  gemm->batches = static_cast<int>(walk.count);
  gemm->accumulates = accumulate;
  const std::array matrices{&gemm->c, &gemm->b, &gemm->a};
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (walk.strides[i][0] < 0) return false;
    matrices[i]->batch_stride = walk.strides[i][0];
    matrices[i]->first = pointer_into(blocks[i], walk.offsets[i]);
  }
  return blas->multiply(*gemm);
}

}  // namespace

std::optional<Gemm> as_gemm(const ConstBlock& left, const ConstBlock& right, const ConstBlock& to) {
  const auto a = as_blas_matrix(right);
  const auto b = as_blas_matrix(left);
  const auto c = as_blas_matrix(to);
  if (kind_of(to.dtype) != Kind::floating || !a || !b || !c || c->transposed) return std::nullopt;
  return Gemm{.dtype = to.dtype,
              .m = static_cast<int>(to.shape.back()),
              .n = static_cast<int>(to.shape[to.rank() - 2]),
              .k = static_cast<int>(left.shape.back()),
              .a = *a,
              .b = *b,
              .c = *c};
}

void multiply_matrices(Driver& driver, const ConstBlock& a, const ConstBlock& b, const Block& to,
                       bool accumulate) {
  const int row = to.rank() - 2;
  const int column = row + 1;
  const std::array<std::int64_t, 10> sizes{
      to.shape[row],   to.shape[column],   a.shape[column], accumulate ? 1 : 0,
      to.strides[row], to.strides[column], a.strides[row],  a.strides[column],
      b.strides[row],  b.strides[column]};
  const std::string text = fmt::format("#define ACROSS {}\n#define EACH {}\n{}{}", threads_across,
                                       results_across, arithmetic_text(to.dtype), matmul_kernel);
  const std::int64_t tiles = ceil_div(sizes[0], tile_edge) * ceil_div(sizes[1], tile_edge);
  const std::array<ConstBlock, 3> blocks{to, a, b};
  const Dims batches(to.shape.begin(), to.shape.end() - 2);
  for_each_walk(
      batches, {batch_strides(to), batch_strides(a), batch_strides(b)}, [&](const Walk& walk) {
        if (hand_to_blas(driver, blocks, walk, accumulate)) return;
        driver.common_queue().launch(kernel_of(driver, text, "multiply"),
                                     {walk.count * tiles, threads_across * threads_across},
                                     with_blocks(Arguments().value(sizes), blocks, walk));
      });
}

}  // namespace nxa::device
