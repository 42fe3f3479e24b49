#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <memory>
#include <optional>
#include <semaphore>
#include <string_view>

#include "base/shared_library.hpp"
#include "kernels/matmul_parts.hpp"
#include "kernels/simd.hpp"
#include "nxa/error.hpp"

namespace nxa {
namespace {

// From <cblas.h>, which the build does not need.
constexpr int row_major = 101;
constexpr int as_stored = 111;
constexpr int transposed = 112;

/// `Scale` is the element itself for reals, and a pointer to it for complex numbers.
template <class Scale>
using Gemm = void(int order, int a_form, int b_form, int m, int n, int k, Scale alpha,
                  const void* a, int a_stride, const void* b, int b_stride, Scale beta, void* c,
                  int c_stride);

/// Keeps the calling thread on its present CPU while it lives.
class OnOneCpu {
 public:
  OnOneCpu() {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    pinned_ = sched_getaffinity(0, sizeof allowed_, &allowed_) == 0 &&
              sched_setaffinity(0, sizeof one, &one) == 0;
  }
  OnOneCpu(const OnOneCpu&) = delete;
  OnOneCpu& operator=(const OnOneCpu&) = delete;
  ~OnOneCpu() {
    if (pinned_) sched_setaffinity(0, sizeof allowed_, &allowed_);
  }

 private:
  cpu_set_t allowed_{};
  bool pinned_ = false;
};

/// As it loads, OpenBLAS starts a spinning thread for each further CPU that the caller may use.
/// Its variable OPENBLAS_NUM_THREADS would prevent that too, but setenv is not thread-safe.
SharedLibrary load_without_threads() {
  const OnOneCpu pinned;
  return SharedLibrary("libopenblas.so.0");
}

/// On a CPU that is newer than itself, OpenBLAS falls back to kernels many times slower than ours.
bool is_fallback_core(std::string_view core) {
  return supported_simd_targets().back() >= SimdTarget::avx2 &&
         (core == "Prescott" || core == "Barcelona" || core == "Katmai");
}

/// It has buffers for only so many calls at once.
int most_callers(std::string_view config) {
  constexpr std::string_view key = "MAX_THREADS=";
  const std::size_t at = config.find(key);
  return at == std::string_view::npos ? 1 : std::max(1, std::atoi(&config[at + key.size()]));
}

/// OpenBLAS maps a buffer of 128 MiB for each caller, and if that fails, tries again without end.
/// Other threads map memory too, so no look at the room that is left could rule that out.
bool mapping_may_fail() {
  static const bool never_overcommits =
      std::ifstream("/proc/sys/vm/overcommit_memory").get() == '2';
  const auto is_limited = [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  };
  return never_overcommits || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
}

struct Blas {
  SharedLibrary library = load_without_threads();
  NXA_LOADED_FUNCTION(cblas_sgemm, Gemm<float>)
  NXA_LOADED_FUNCTION(cblas_dgemm, Gemm<double>)
  NXA_LOADED_FUNCTION(cblas_cgemm, Gemm<const void*>)
  NXA_LOADED_FUNCTION(cblas_zgemm, Gemm<const void*>)
  NXA_LOADED_FUNCTION(openblas_get_config, const char*())
  NXA_LOADED_FUNCTION(openblas_get_corename, const char*())
  NXA_LOADED_FUNCTION(openblas_set_num_threads, void(int))
  std::counting_semaphore<> seats{most_callers(openblas_get_config())};
};

/// Null if there is none worth using.
std::unique_ptr<Blas> load_blas() try {
  auto blas = std::make_unique<Blas>();
  const std::string_view config = blas->openblas_get_config();
  const bool has_wide_integers = config.find("USE64BITINT") != std::string_view::npos;
  if (has_wide_integers || is_fallback_core(blas->openblas_get_corename())) return nullptr;
  // The program may have loaded it before, with threads, which would change the bits.
  blas->openblas_set_num_threads(1);
  return blas;
} catch (const Error&) {
  return nullptr;
}

/// How BLAS is told of a matrix.
struct Form {
  int order;
  int stride;
};

template <class Byte>
std::optional<Form> form_of(const Matrices<Byte>& matrix, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t largest = std::numeric_limits<int>::max();
  if (std::max({rows, columns, matrix.row_stride, matrix.column_stride}) > largest) return {};
  if (matrix.column_stride == 1 && matrix.row_stride >= columns) {
    return Form{as_stored, int(matrix.row_stride)};
  }
  if (matrix.row_stride == 1 && matrix.column_stride >= rows) {
    return Form{transposed, int(matrix.column_stride)};
  }
  return {};
}

}  // namespace

bool multiply_with_blas(const Products& products) {
  const auto& [dtype, count, m, n, k, a, b, c, add] = products;
  const std::array forms{form_of(a, m, k), form_of(b, k, n), form_of(c, m, n)};
  if (kind_of(dtype) < Kind::floating || !forms[0] || !forms[1] || !forms[2]) return false;
  if (mapping_may_fail()) return false;
  static const std::unique_ptr<Blas> blas = load_blas();
  if (!blas) return false;

  const auto multiply = [&p = products, &forms](auto* gemm, auto one, auto zero) {
    const int width = width_of(p.dtype);
    for (std::int64_t i = 0; i < p.count; ++i) {
      gemm(row_major, forms[0]->order, forms[1]->order, int(p.m), int(p.n), int(p.k), one,
           p.a.data + i * p.a.matrix_stride * width, forms[0]->stride,
           p.b.data + i * p.b.matrix_stride * width, forms[1]->stride, p.add ? one : zero,
           p.c.data + i * p.c.matrix_stride * width, forms[2]->stride);
    }
  };
  constexpr std::array<std::complex<float>, 2> floats{0, 1};
  constexpr std::array<std::complex<double>, 2> doubles{0, 1};
  blas->seats.acquire();
  switch (dtype) {
    case Dtype::float32: multiply(blas->cblas_sgemm, 1.0F, 0.0F); break;
    case Dtype::float64: multiply(blas->cblas_dgemm, 1.0, 0.0); break;
    case Dtype::complex64: multiply(blas->cblas_cgemm, &floats[1], floats.data()); break;
    default: multiply(blas->cblas_zgemm, &doubles[1], doubles.data());
  }
  blas->seats.release();
  return true;
}

}  // namespace nxa
