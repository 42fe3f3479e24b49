#include "device/kernels/launch.hpp"

#include <algorithm>
#include <utility>

#include "array/coalesce.hpp"
#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels.hpp"

namespace nxa::device {
namespace {

constexpr std::string_view common_text = R"(
typedef struct { i64 at[WALK_RANK]; } Index;
typedef struct { u32 re, im; } Pair32;
typedef struct { u64 re, im; } Pair64;
typedef struct { float re, im; } Complex64;

/* Most walks have one axis, which these two serve first. */
FUNCTION Index index_of(i64 number, const Index extent) {
  Index index = {{number}};
  if (number < extent.at[0]) return index;
  #pragma unroll
  for (int k = 0; k + 1 < WALK_RANK; ++k) {
    const i64 outer = number < extent.at[k] ? 0 : number / extent.at[k];
    index.at[k] = number - outer * extent.at[k];
    number = outer;
  }
  index.at[WALK_RANK - 1] = number;
  return index;
}

FUNCTION i64 position(const Index index, const Index strides) {
  i64 sum = index.at[0] * strides.at[0], outer = 0;
  #pragma unroll
  for (int k = 1; k < WALK_RANK; ++k) outer |= index.at[k];
  if (outer == 0) return sum;
  #pragma unroll
  for (int k = 1; k < WALK_RANK; ++k) sum += index.at[k] * strides.at[k];
  return sum;
}

#define THREADS i64 thread_count, i64 group_size
#define OWN_NUMBER(n) const i64 n = GROUP * group_size + THREAD; if (n >= thread_count) return
#define BLOCK(name) POINTER(name), const Index name##_strides
#define ELEMENTS const Index extent, THREADS
#define OWN_INDEX OWN_NUMBER(own_number); const Index index = index_of(own_number, extent)
#define ELEMENT(type, name) (AT(type, name) + position(index, name##_strides))
)";

constexpr std::string_view pack_functions = R"(
FUNCTION Index pack_at(i64 number, Index extent) {
  extent.at[0] = (extent.at[0] + PACK - 1) / PACK;
  Index index = index_of(number, extent);
  index.at[0] *= PACK;
  return index;
}

FUNCTION int pack_count(i64 first, i64 end) {
  return PACK > 1 && end - first < PACK ? (int)(end - first) : PACK;
}

#define OWN_PACK OWN_NUMBER(own_number); const Index index = pack_at(own_number, extent); \
  const int count = pack_count(index.at[0], extent.at[0])
#define PACK_ALIGNMENT(bytes) ((bytes) < 16 ? (bytes) : 16)
#define PACK_OF(type, name) typedef type name##_Element; \
  typedef struct ALIGNED(PACK_ALIGNMENT(sizeof(type) * PACK)) { type at[PACK]; } name##_Pack; \
  name##_Pack name
#define IS_ONE_PIECE(name, place, stride, count) (PACK > 1 && (stride) == 1 && (count) == PACK && \
  (size_t)(place) % PACK_ALIGNMENT(sizeof(name)) == 0)
#define LOAD_PACK(type, name, first, stride, count) PACK_OF(type, name); { \
  GLOBAL type* place = (first); \
  if (IS_ONE_PIECE(name, place, stride, count)) name = *(GLOBAL name##_Pack*)place; \
  else _Pragma("unroll") for (int k = 0; k < PACK; ++k) { \
    name.at[k] = *place; \
    if (k + 1 < (count)) place += (stride); \
  } }
#define STORE_PACK(name, first, stride, count) { \
  GLOBAL name##_Element* place = (first); \
  if (IS_ONE_PIECE(name, place, stride, count)) *(GLOBAL name##_Pack*)place = name; \
  else _Pragma("unroll") for (int k = 0; k < PACK; ++k) { \
    if (k < (count)) place[k * (stride)] = name.at[k]; \
  } }
)";

constexpr std::string_view complex_arithmetic = R"(
FUNCTION T plus(T a, T b) { const T r = {a.re + b.re, a.im + b.im}; return r; }
FUNCTION T times(T a, T b) {
  const T r = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return r;
}
)";

// The factor keeps narrow integers from being promoted to int, which must not overflow.
constexpr std::string_view real_arithmetic = R"(
FUNCTION T plus(T a, T b) { return a + b; }
FUNCTION T times(T a, T b) { return 1u * a * b; }
)";

/// The walk_rank longest axes, in their order.
Dims longest_axes(const Dims& shape) {
  Dims axes = memory_order(shape);
  while (axes.size() > walk_rank) axes.pop_back();
  std::ranges::sort(axes);
  return axes;
}

Index innermost_first(const Dims& values, const Dims& axes, std::int64_t filler) {
  Index index;
  index.fill(filler);
  for (int k = 0; k < axes.size(); ++k) index[axes.size() - 1 - k] = values[axes[k]];
  return index;
}

}  // namespace

void for_each_walk(const Dims& shape, std::vector<Dims> strides,
                   const std::function<void(const Walk&)>& visit) {
  const Dims order = memory_order(strides[0]);
  Dims outer = pick(shape, order);
  for (Dims& each : strides) each = pick(each, order);
  coalesce(outer, strides);
  const Dims inner = longest_axes(outer);
  Walk walk{.extent = innermost_first(outer, inner, 1)};
  for (const std::int64_t axis : inner) walk.count *= std::exchange(outer[axis], 1);
  for (const Dims& each : strides) walk.strides.push_back(innermost_first(each, inner, 0));
  for_each_index(outer, [&](const Dims& index) {
    walk.offsets.clear();
    for (const Dims& each : strides) walk.offsets.push_back(dot(index, each));
    visit(walk);
  });
}

std::string_view type_of(Dtype dtype) {
  switch (dtype) {
    case Dtype::float64: return "double";
    case Dtype::float32: return "float";
    case Dtype::int64: return "i64";
    case Dtype::int32: return "i32";
    case Dtype::int16: return "i16";
    case Dtype::int8: return "i8";
    case Dtype::complex128: return "Complex128";
    case Dtype::complex64: return "Complex64";
    default: return word_of(dtype);
  }
}

std::string_view word_of(Dtype dtype) {
  switch (width_of(dtype)) {
    case 1: return "u8";
    case 2: return "u16";
    case 4: return "u32";
    case 8: return dtype == Dtype::complex64 ? "Pair32" : "u64";
    default: return "Pair64";
  }
}

std::string arithmetic_text(Dtype dtype) {
  const Kind kind = kind_of(dtype);
  return fmt::format("typedef {} T;{}", kind == Kind::integer ? word_of(dtype) : type_of(dtype),
                     kind == Kind::complex ? complex_arithmetic : real_arithmetic);
}

std::string obstacle_to_arithmetic(const Properties& device, Dtype dtype) {
  if (part_of(dtype) == Dtype::float64 && !device.float64) return "it has no float64";
  if (part_of(dtype) == Dtype::float32 && !device.float32_subnormals) {
    return "it takes subnormal numbers for 0";
  }
  return "";
}

int pack_for(const Driver& driver, int narrowest, int widest) {
  return driver.properties().gpu ? std::min(16 / narrowest, 32 / widest) : 1;
}

std::string pack_text(int pack) { return fmt::format("#define PACK {}{}", pack, pack_functions); }

std::int64_t packs_in(const Walk& walk, int pack) {
  return walk.count / walk.extent[0] * ceil_div(walk.extent[0], pack);
}

Kernel& kernel_of(Driver& driver, std::string_view text, const std::string& name) {
  const std::string_view wide =
      driver.properties().float64 ? "typedef struct { double re, im; } Complex128;\n" : "";
  return driver.kernel(
      fmt::format("#define WALK_RANK {}{}{}{}", walk_rank, common_text, wide, text), name);
}

Pointer pointer_into(const ConstBlock& block, std::int64_t offset) {
  return pointer_at(block.data) + offset * width_of(block.dtype);
}

std::int64_t enough_threads(const Driver& driver) {
  const Properties& device = driver.properties();
  return std::int64_t{std::max(device.compute_units, 1)} * (device.gpu ? 2048 : 128);
}

void launch_threads(Driver& driver, Kernel& kernel, Arguments arguments, std::int64_t count) {
  const std::int64_t group = std::min(driver.properties().gpu ? 256 : 64, kernel.largest_group);
  arguments.value(count).value(group);
  driver.common_queue().launch(kernel, {ceil_div(count, group), static_cast<int>(group)},
                               arguments);
}

Arguments with_blocks(Arguments arguments, std::span<const ConstBlock> blocks, const Walk& walk) {
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    arguments.pointer(pointer_into(blocks[i], walk.offsets[i])).value(walk.strides[i]);
  }
  arguments.value(walk.extent);
  return arguments;
}

void launch_elements(Driver& driver, Kernel& kernel, const Arguments& arguments,
                     std::span<const ConstBlock> blocks, int pack) {
  std::vector<Dims> strides;
  for (const ConstBlock& block : blocks) strides.push_back(block.strides);
  for_each_walk(blocks[0].shape, std::move(strides), [&](const Walk& walk) {
    launch_threads(driver, kernel, with_blocks(arguments, blocks, walk), packs_in(walk, pack));
  });
}

}  // namespace nxa::device
