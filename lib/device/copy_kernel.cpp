#include "device/copy_kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"

namespace nxa::device {
namespace {

constexpr int widest_word = 16;
constexpr int most_axes = max_rank + 1;
constexpr int shortest_tiled = 12;  // The cache serves shorter axes as well as a tile does.

/// As in the kernel: innermost first, with strides in words.
struct Axes {
  std::int64_t rank = 0;
  std::array<std::int64_t, most_axes> extent{};
  std::array<std::int64_t, most_axes> from{};
  std::array<std::int64_t, most_axes> to{};

  void add(std::int64_t new_extent, std::int64_t from_stride, std::int64_t to_stride) {
    if (new_extent == 1) return;
    extent.at(rank) = new_extent;
    from[rank] = from_stride;
    to[rank++] = to_stride;
  }

  /// The long axis along which the source is read fastest.
  [[nodiscard]] int nearest_in_source() const {
    int nearest = 0;
    for (int k = 1; k < rank; ++k) {
      const bool is_nearer = from[k] != 0 && std::abs(from[k]) < std::abs(from[nearest]);
      if (is_nearer && extent[k] >= shortest_tiled) nearest = k;
    }
    return nearest;
  }

  void swap(int a, int b) {
    for (auto* values : {&extent, &from, &to}) std::swap((*values)[a], (*values)[b]);
  }
};

constexpr std::string_view axes_text = R"(
typedef struct {
  i64 rank, extent[MOST_AXES], from[MOST_AXES], to[MOST_AXES];
} Axes;

/* Adds where element `number` of the axes from `first` on lies. A GPU divides 32-bit numbers
   several times faster. */
#define ADD_PLACE(number, first, from_place, to_place) { \
  i64 rest = (number); \
  for (int k = (first); k < axes.rank; ++k) { \
    const i64 extent = axes.extent[k]; \
    const i64 outer = k + 1 == axes.rank ? 0 \
                      : (rest | extent) >> 32 ? rest / extent : (i64)((u32)rest / (u32)extent); \
    from_place += (rest - outer * extent) * axes.from[k]; \
    to_place += (rest - outer * extent) * axes.to[k]; \
    rest = outer; \
  } }
)";

// Neighbouring threads write neighbouring words. Each loads all of its own before it stores any.
constexpr std::string_view words_kernel = R"(
KERNEL void copy_words(POINTER(source), POINTER(target), const Axes axes, i64 count, i64 threads) {
  const i64 first = GROUP * threads * EACH + THREAD;
  Word words[EACH];
  i64 places[EACH];
  #pragma unroll
  for (int i = 0; i < EACH; ++i) {
    i64 from = 0, to = 0;
    if (first + i * threads < count) ADD_PLACE(first + i * threads, 0, from, to)
    words[i] = AT(Word, source)[from];
    places[i] = to;
  }
  #pragma unroll
  for (int i = 0; i < EACH; ++i) {
    if (first + i * threads < count) AT(Word, target)[places[i]] = words[i];
  }
}
)";

// A group reads a square along axis 1 and writes it along axis 0, so that both go in whole lines.
constexpr std::string_view tiles_kernel = R"(
#define ROWS (GROUP_SIZE / EDGE)
KERNEL void copy_tiles(POINTER(source), POINTER(target), const Axes axes, u32 tiles0, u32 tiles1) {
  SHARED Word tile[EDGE][EDGE + (sizeof(Word) < 4 ? 4 / sizeof(Word) : 1)];
  const i64 start0 = (i64)((u32)GROUP % tiles0) * EDGE;
  const i64 start1 = (i64)((u32)GROUP / tiles0 % tiles1) * EDGE;
  const int count0 = axes.extent[0] - start0 < EDGE ? (int)(axes.extent[0] - start0) : EDGE;
  const int count1 = axes.extent[1] - start1 < EDGE ? (int)(axes.extent[1] - start1) : EDGE;
  const int x = (int)THREAD % EDGE, y = (int)THREAD / EDGE;
  i64 from = (start0 + y) * axes.from[0] + (start1 + x) * axes.from[1];
  i64 to = (start0 + x) * axes.to[0] + (start1 + y) * axes.to[1];
  ADD_PLACE((u32)GROUP / tiles0 / tiles1, 2, from, to)
  Word words[EDGE / ROWS];
  #pragma unroll
  for (int i = 0; i < EDGE; i += ROWS) {
    if (y + i < count0 && x < count1) words[i / ROWS] = AT(Word, source)[from + i * axes.from[0]];
  }
  #pragma unroll
  for (int i = 0; i < EDGE; i += ROWS) tile[y + i][x] = words[i / ROWS];
  BARRIER();
  #pragma unroll
  for (int i = 0; i < EDGE; i += ROWS) {
    if (x < count0 && y + i < count1) AT(Word, target)[to + i * axes.to[1]] = tile[x][y + i];
  }
}
)";

constexpr int group_size = 256;
constexpr int words_of_a_thread = 4;

int tile_edge_for(int word_bytes) { return word_bytes <= 4 ? 64 : 32; }

/// The widest word in which every address is aligned.
int word_bytes_of(const Runs& runs, Pointer from, Pointer to) {
  std::int64_t bits = widest_word | runs.bytes | from.offset | to.offset;
  for (const std::int64_t stride : runs.from.strides) bits |= stride;
  for (const std::int64_t stride : runs.to.strides) bits |= stride;
  return 1 << std::countr_zero(static_cast<std::uint64_t>(bits));
}

/// Returns false if the source has no better axis than the target's, or the device's groups are
/// too small.
bool launch_tiles(Driver& driver, Axes axes, int word, Arguments arguments) {
  const int nearest = axes.nearest_in_source();
  if (nearest == 0 || axes.extent[0] < shortest_tiled) return false;
  Kernel& kernel = driver.kernel(copy_kernel_source(word), "copy_tiles");
  if (kernel.largest_group < group_size) return false;
  axes.swap(1, nearest);
  const auto tiles_along = [&](int k) {
    return static_cast<std::uint32_t>(ceil_div(axes.extent[k], tile_edge_for(word)));
  };
  std::int64_t groups = std::int64_t{tiles_along(0)} * tiles_along(1);
  for (int k = 2; k < axes.rank; ++k) groups *= axes.extent[k];
  arguments.value(axes).value(tiles_along(0)).value(tiles_along(1));
  driver.common_queue().launch(kernel, {groups, group_size}, arguments);
  return true;
}

}  // namespace

std::string copy_kernel_source(int word_bytes) {
  const auto word = word_bytes == widest_word ? "Bytes16" : fmt::format("u{}", 8 * word_bytes);
  return fmt::format(
      "#define MOST_AXES {}\n#define EACH {}\n#define GROUP_SIZE {}\n#define EDGE {}\n"
      "typedef {} Word;\n{}{}{}",
      most_axes, words_of_a_thread, group_size, tile_edge_for(word_bytes), word, axes_text,
      words_kernel, tiles_kernel);
}

void launch_copy(Driver& driver, const Runs& runs, Pointer from, Pointer to) {
  from = from + runs.from.offset;
  to = to + runs.to.offset;
  const int word = word_bytes_of(runs, from, to);
  Axes axes;
  axes.add(runs.bytes / word, 1, 1);
  for (int k = runs.shape.size() - 1; k >= 0; --k) {
    axes.add(runs.shape[k], runs.from.strides[k] / word, runs.to.strides[k] / word);
  }
  Arguments arguments;
  arguments.pointer(from).pointer(to);
  if (launch_tiles(driver, axes, word, arguments)) return;

  const std::int64_t count = product(runs.shape) * (runs.bytes / word);
  Kernel& kernel = driver.kernel(copy_kernel_source(word), "copy_words");
  const std::int64_t threads = std::min(group_size, kernel.largest_group);
  const Grid grid{ceil_div(count, threads * words_of_a_thread), static_cast<int>(threads)};
  driver.common_queue().launch(kernel, grid, arguments.value(axes).value(count).value(threads));
}

}  // namespace nxa::device
