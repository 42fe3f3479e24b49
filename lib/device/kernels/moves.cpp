// Kernels that move elements: by strides, by indices, and into and out of packed bytes.
#include <algorithm>
#include <array>
#include <bit>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels.hpp"
#include "device/kernels/launch.hpp"
#include "device/strided.hpp"

namespace nxa::device {
namespace {

constexpr std::string_view unpack_kernel = R"(
KERNEL void unpack(POINTER(packed), i64 first, const Index strides, int bits, BLOCK(to), ELEMENTS) {
  OWN_INDEX;
  const i64 bit = (first + position(index, strides)) * bits;
  *ELEMENT(u8, to) = AT(u8, packed)[bit >> 3] >> (bit & 7) & ((1 << bits) - 1);
}
)";

constexpr std::string_view pack_kernel = R"(
KERNEL void pack(POINTER(from), POINTER(packed), int bits, THREADS) {
  OWN_NUMBER(n);
  int byte = 0;
  for (int k = 0; k < 8 / bits; ++k) byte |= AT(u8, from)[n * (8 / bits) + k] << (k * bits);
  AT(u8, packed)[n] = byte;
}
)";

constexpr std::string_view gather_kernel = R"(
KERNEL void gather(i64 first, i64 pitch, BLOCK(to), BLOCK(indices), BLOCK(from), ELEMENTS) {
  OWN_PACK;
  LOAD_PACK(i64, chosen, ELEMENT(i64, indices), indices_strides.at[0], count)
  PACK_OF(T, taken);
  GLOBAL T* row = ELEMENT(T, from);
  #pragma unroll
  for (int k = 0; k < PACK; ++k) {
    taken.at[k] = row[(chosen.at[k] - first) * pitch];
    if (k + 1 < count) row += from_strides.at[0];
  }
  STORE_PACK(taken, ELEMENT(T, to), to_strides.at[0], count)
}
)";

constexpr std::string_view gather_entries_kernel = R"(
KERNEL void gather_entries(POINTER(from), POINTER(entries), POINTER(to), i64 first, i64 lanes,
                           i64 length, THREADS) {
  OWN_NUMBER(n);
  const i64 entry = n / length, within = n - entry * length;
  const i64 row = AT(i64, entries)[2 * entry] - first, number = AT(i64, entries)[2 * entry + 1];
  const i64 item = row * lanes + number % lanes;
  AT(T, to)[number * length + within] = AT(T, from)[item * length + within];
}
)";

// Each place has one thread, which takes its updates in order. `parts` threads share a line.
constexpr std::string_view scatter_kernel = R"(
typedef struct { i64 first, extent, rows, parts, to_pitch, index_pitch, from_pitch; } Line;

KERNEL void scatter(const Line line, BLOCK(to), BLOCK(indices), BLOCK(from), ELEMENTS) {
  OWN_NUMBER(n);
  const Index index = index_of(n / line.parts, extent);
  GLOBAL T* places = ELEMENT(T, to);
  GLOBAL i64* chosen = ELEMENT(i64, indices);
  GLOBAL T* updates = ELEMENT(T, from);
  for (i64 row = 0; row < line.rows; row += PACK) {
    const int count = pack_count(row, line.rows);
    LOAD_PACK(i64, pack, chosen + row * line.index_pitch, line.index_pitch, count)
    #pragma unroll
    for (int k = 0; k < PACK; ++k) {
      const i64 at = pack.at[k] - line.first;
      if (((at ^ n) & (line.parts - 1)) != 0 || k >= count || at < 0 || at >= line.extent) continue;
      GLOBAL T* place = places + at * line.to_pitch;
      *place = plus(*place, updates[(row + k) * line.from_pitch]);
    }
  }
}
)";

Kernel& moving_kernel(Driver& driver, Dtype dtype, std::string_view text, const std::string& name) {
  return kernel_of(driver, fmt::format("typedef {} T;\n{}", word_of(dtype), text), name);
}

Region<Pointer> region_of(const ConstBlock& block) {
  const Layout layout = layout_of(block);
  return {pointer_into(block, -layout.offset()), layout};
}

}  // namespace

void copy_block(Driver& driver, const ConstBlock& from, const Block& to) {
  copy_elements(driver, to.dtype, region_of(from), region_of(to));
}

void unpack_block(Driver& driver, const std::byte* packed, const Affine& from, const Block& to) {
  Kernel& kernel = kernel_of(driver, unpack_kernel, "unpack");
  for_each_walk(to.shape, {to.strides, from.strides}, [&](const Walk& walk) {
    Arguments arguments;
    arguments.pointer(pointer_at(packed)).value(from.offset + walk.offsets[1]);
    arguments.value(walk.strides[1]).value(bits_of(to.dtype));
    arguments.pointer(pointer_into(to, walk.offsets[0])).value(walk.strides[0]).value(walk.extent);
    launch_threads(driver, kernel, arguments, walk.count);
  });
}

void pack_block(Driver& driver, const ConstBlock& from, std::byte* packed) {
  Arguments arguments;
  arguments.pointer(pointer_at(from.data)).pointer(pointer_at(packed)).value(bits_of(from.dtype));
  launch_threads(driver, kernel_of(driver, pack_kernel, "pack"), arguments,
                 packed_bytes(from.dtype, from.size()));
}

void gather_block(Driver& driver, const ConstBlock& from, int axis, std::int64_t first,
                  const ConstBlock& indices, const Block& to) {
  ConstBlock first_row = from;
  first_row.strides[axis] = 0;
  const int pack = pack_for(driver, width_of(to.dtype), width_of(Dtype::int64));
  const std::string text = pack_text(pack) + std::string(gather_kernel);
  launch_elements(driver, moving_kernel(driver, to.dtype, text, "gather"),
                  Arguments().value(first).value(from.strides[axis]),
                  std::array<ConstBlock, 3>{to, indices, first_row}, pack);
}

void gather_entries(Driver& driver, const ConstBlock& from, std::int64_t first,
                    const ConstBlock& entries, std::byte* to) {
  Arguments arguments;
  arguments.pointer(pointer_at(from.data)).pointer(pointer_at(entries.data));
  arguments.pointer(pointer_at(to)).value(first).value(from.shape[1]).value(from.shape[2]);
  launch_threads(driver, moving_kernel(driver, from.dtype, gather_entries_kernel, "gather_entries"),
                 arguments, entries.shape[0] * from.shape[2]);
}

void scatter_block(Driver& driver, ScatterOp op, const ConstBlock& from, int axis,
                   std::int64_t first, const ConstBlock& indices, const Block& to) {
  const std::string combination =
      op == ScatterOp::add
          ? arithmetic_text(to.dtype)
          : fmt::format("typedef {} T;\n#define plus(old, update) update", word_of(to.dtype));
  const bool gpu = driver.properties().gpu;
  const std::string text = pack_text(gpu ? 8 : 1) + combination + std::string(scatter_kernel);
  Kernel& kernel = kernel_of(driver, text, "scatter");
  Dims lines = to.shape;
  lines[axis] = 1;
  const std::int64_t most_parts = gpu ? enough_threads(driver) / 16 : 2;
  const auto parts = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
      std::clamp<std::int64_t>(enough_threads(driver) / product(lines), 1, most_parts)));
  const std::array<std::int64_t, 7> line{first,
                                         to.shape[axis],
                                         from.shape[axis],
                                         parts,
                                         to.strides[axis],
                                         indices.strides[axis],
                                         from.strides[axis]};
  const std::array<ConstBlock, 3> blocks{to, indices, from};
  for_each_walk(lines, {to.strides, indices.strides, from.strides}, [&](const Walk& walk) {
    launch_threads(driver, kernel, with_blocks(Arguments().value(line), blocks, walk),
                   walk.count * parts);
  });
}

}  // namespace nxa::device
