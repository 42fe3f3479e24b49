// nxa's own matrix products, on the compiler's vector types, which multiply every kind of lane.
//
// A block of `b` is packed into panels that stay in the L2 cache. A strip of a few rows of `a`
// meets each panel in turn, with a tile of sums in registers. A complex product is a real one of
// twice the depth and width, for which packing turns x + yi into the rows [x, y] and [-y, x].

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>

#include "kernels/loops.hpp"
#include "kernels/matmul_parts.hpp"
#include "kernels/scalar_math.hpp"
#include "kernels/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nxa::HWY_NAMESPACE {
namespace {

constexpr int vector_bytes = HWY_TARGET == HWY_AVX3 ? 64 : HWY_TARGET == HWY_AVX2 ? 32 : 16;

// A tile takes three quarters of the registers.
constexpr int tile_rows = 6;
constexpr int tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM ? 4 : 2;

constexpr std::int64_t block_depth = 256;
constexpr std::int64_t block_bytes = 256 << 10;
static_assert(block_bytes + tile_rows * block_depth * sizeof(double) <= matmul_scratch_bytes);

/// The loops that see only real numbers.
template <class T>
struct Real {
  using Vector [[gnu::vector_size(vector_bytes)]] = T;
  using Strip = std::array<const T*, tile_rows>;
  static constexpr int lanes = vector_bytes / sizeof(T);

  /// The part of `c` that a tile goes to.
  struct Target {
    T* data;
    std::int64_t row_stride;
    std::int64_t rows;
    std::int64_t columns;
    bool add;
  };

  static HWY_INLINE Vector load(const T* from) {
    Vector vector;
    std::memcpy(&vector, from, vector_bytes);
    return vector;
  }

  static HWY_INLINE void store(Vector vector, T* to) { std::memcpy(to, &vector, vector_bytes); }

  /// Writes the first `count` lanes.
  static HWY_INLINE void deliver(Vector sums, T* to, std::int64_t count, bool add) {
    if (count >= lanes) return store(add ? load(to) + sums : sums, to);
    for (int i = 0; i < count; ++i) to[i] = add ? T(to[i] + sums[i]) : sums[i];
  }

  /// Only a tile of one vector may be wider than its target.
  template <int vectors>
  static void tile(const Strip& strip, const T* panel, std::int64_t depth, Target to) {
    Vector sums[tile_rows][vectors] = {};
    for (std::int64_t p = 0; p < depth; ++p, panel += vectors * lanes) {
      NXA_UNROLLED
      for (int row = 0; row < tile_rows; ++row) {
        const T factor = strip[row][p];
        NXA_UNROLLED
        for (int v = 0; v < vectors; ++v) sums[row][v] += load(panel + v * lanes) * factor;
      }
    }
    NXA_UNROLLED
    for (int row = 0; row < tile_rows; ++row) {
      if (row >= to.rows) break;
      NXA_UNROLLED
      for (int v = 0; v < vectors; ++v) {
        deliver(sums[row][v], to.data + row * to.row_stride + v * lanes,
                vectors == 1 ? to.columns : lanes, to.add);
      }
    }
  }

  /// The width of the next panel, when `columns` are left.
  static std::int64_t panel_width(std::int64_t columns) {
    return columns >= tile_vectors * lanes ? tile_vectors * lanes : lanes;
  }

  static void strip_times_block(const Strip& strip, const T* block, std::int64_t depth, Target to) {
    while (to.columns > 0) {
      const std::int64_t width = panel_width(to.columns);
      (width == lanes ? tile<1> : tile<tile_vectors>)(strip, block, depth, to);
      block += width * depth;
      to.data += width;
      to.columns -= width;
    }
  }

  /// `count` is a multiple of `lanes`.
  static T dot(const T* a, const T* b, std::int64_t count) {
    constexpr int chains = 4;
    Vector sums[chains] = {};
    std::int64_t i = 0;
    for (; i + chains * lanes <= count; i += chains * lanes) {
      NXA_UNROLLED
      for (int v = 0; v < chains; ++v) sums[v] += load(a + i + v * lanes) * load(b + i + v * lanes);
    }
    for (; i < count; i += lanes) sums[0] += load(a + i) * load(b + i);
    const Vector all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    T total = 0;
    for (int lane = 0; lane < lanes; ++lane) total += all[lane];
    return total;
  }
};

/// `Element` is `T`, or a complex number of two.
template <class Element, class T>
class Multiplier {
 public:
  Multiplier(const Products& products, std::byte* scratch)
      : p_(products),
        block_(elements_at<T>(scratch)),
        strip_(elements_at<Element>(scratch + block_bytes)) {}

  void run() {
    const bool is_contiguous_dot =
        p_.n == 1 && p_.a.column_stride == 1 && p_.b.row_stride == 1 && parts == 1;
    const bool is_tiny = p_.m * p_.n <= 2 || p_.m * p_.n <= 64 / p_.k;
    for (std::int64_t i = 0; i < p_.count; ++i) {
      a_ = p_.a.template at<const Element>(i);
      b_ = p_.b.template at<const Element>(i);
      c_ = p_.c.template at<Element>(i);
      if (is_contiguous_dot || is_tiny) {
        by_elements(is_contiguous_dot ? p_.k / lanes * lanes : 0);
      } else {
        by_blocks();
      }
    }
  }

 private:
  using Loops = Real<T>;
  static constexpr int parts = std::same_as<Element, T> ? 1 : 2;
  static constexpr int lanes = Loops::lanes;

  static HWY_INLINE Element times(Element a, Element b) {
    if constexpr (parts == 2) {
      return scalar::multiply(a, b);
    } else if constexpr (std::integral<T>) {
      return T(scalar::wrapping(a) * b);
    } else {
      return a * b;
    }
  }

  /// The first `vectored` terms of each sum are real and contiguous.
  HWY_INLINE void by_elements(std::int64_t vectored) const {
    for (std::int64_t i = 0; i < p_.m; ++i) {
      for (std::int64_t j = 0; j < p_.n; ++j) {
        Element sum = 0;
        if constexpr (parts == 1) {
          if (vectored > 0) sum = Loops::dot(&a_(i, 0), b_.data, vectored);
        }
        for (std::int64_t p = vectored; p < p_.k; ++p) sum += times(a_(i, p), b_(p, j));
        Element& result = (&c_(i, 0))[j];
        result = p_.add ? Element(result + sum) : sum;
      }
    }
  }

  void by_blocks() const {
    constexpr std::int64_t most_depth = block_depth / parts;
    constexpr std::int64_t most_columns = block_bytes / block_depth / sizeof(Element);
    for (std::int64_t p = 0; p < p_.k; p += most_depth) {
      const std::int64_t depth = std::min(most_depth, p_.k - p);
      for (std::int64_t j = 0; j < p_.n; j += most_columns) {
        const std::int64_t columns = std::min(most_columns, p_.n - j);
        pack_block(p, j, depth, columns);
        for (std::int64_t i = 0; i < p_.m; i += tile_rows) {
          const std::int64_t rows = std::min<std::int64_t>(tile_rows, p_.m - i);
          Loops::strip_times_block(strip_at(i, p, rows, depth), block_, depth * parts,
                                   {reinterpret_cast<T*>(&c_(i, 0) + j), c_.row_stride * parts,
                                    rows, columns * parts, p_.add || p > 0});
        }
      }
    }
  }

  /// The last panel is padded with zeros.
  void pack_block(std::int64_t first_row, std::int64_t first_column, std::int64_t depth,
                  std::int64_t columns) const {
    T* to = block_;
    for (std::int64_t j = 0; j < columns;) {
      const std::int64_t width = Loops::panel_width((columns - j) * parts);
      const std::int64_t count = std::min(width / parts, columns - j);
      for (std::int64_t p = 0; p < depth; ++p, to += width * parts) {
        pack_row(&b_(first_row + p, first_column + j), count, to, width);
      }
      j += count;
    }
  }

  HWY_INLINE void pack_row(const Element* from, std::int64_t count, T* to,
                           std::int64_t width) const {
    const std::int64_t stride = b_.column_stride;
    if (count * parts < width) {
      for (int part = 0; part < parts; ++part)
        Loops::store(typename Loops::Vector{}, to + part * lanes);
    }
    if constexpr (parts == 2) {
      for (std::int64_t j = 0; j < count; ++j) {
        const Element value = from[j * stride];
        to[2 * j] = to[width + 2 * j + 1] = value.real();
        to[2 * j + 1] = value.imag();
        to[width + 2 * j] = -value.imag();
      }
    } else if (stride == 1 && count == width) {
      for (std::int64_t j = 0; j < count; j += lanes) Loops::store(Loops::load(from + j), to + j);
    } else {
      for (std::int64_t j = 0; j < count; ++j) to[j] = from[j * stride];
    }
  }

  /// Rows that are not contiguous are gathered. Those past the last repeat it.
  typename Loops::Strip strip_at(std::int64_t first_row, std::int64_t first_column,
                                 std::int64_t rows, std::int64_t depth) const {
    const Element* first = &a_(first_row, first_column);
    std::int64_t apart = a_.row_stride;
    if (a_.column_stride != 1) {
      for (std::int64_t p = 0; p < depth; ++p) {
        for (int i = 0; i < rows; ++i) strip_[i * depth + p] = a_(first_row + i, first_column + p);
      }
      first = strip_;
      apart = depth;
    }
    typename Loops::Strip strip;
    for (std::int64_t i = 0; i < tile_rows; ++i) {
      strip[i] = reinterpret_cast<const T*>(first + std::min(i, rows - 1) * apart);
    }
    return strip;
  }

  Products p_;
  T* block_;
  Element* strip_;
  Matrices<const Element> a_;  // These three are the current product's.
  Matrices<const Element> b_;
  Matrices<Element> c_;
};

template <class Element, class T = Element>
void multiply_as(const Products& products, std::byte* scratch) {
  Multiplier<Element, T>(products, scratch).run();
}

void multiply(const Products& products, std::byte* scratch) {
  switch (products.dtype) {
    case Dtype::float32: return multiply_as<float>(products, scratch);
    case Dtype::float64: return multiply_as<double>(products, scratch);
    case Dtype::complex64: return multiply_as<std::complex<float>, float>(products, scratch);
    case Dtype::complex128: return multiply_as<std::complex<double>, double>(products, scratch);
    case Dtype::int16:
    case Dtype::uint16: return multiply_as<std::uint16_t>(products, scratch);
    case Dtype::int32:
    case Dtype::uint32: return multiply_as<std::uint32_t>(products, scratch);
    default: return multiply_as<std::uint64_t>(products, scratch);
  }
}

}  // namespace
}  // namespace nxa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nxa {

void multiply_with_loops(const Products& products, std::byte* scratch) {
  NXA_SIMD_CHOOSE(multiply)(products, scratch);
}

}  // namespace nxa
#endif
