#include "device/copy_kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "array/axes.hpp"
#include "array/fail.hpp"

namespace nxa::device {
namespace {

constexpr int widest_word = 16;
constexpr int most_axes = max_rank + 1;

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
};

// Neighbouring threads write neighbouring words. A GPU divides 32-bit numbers several times faster.
constexpr std::string_view kernel_text = R"(
typedef struct {
  i64 rank, extent[MOST_AXES], from[MOST_AXES], to[MOST_AXES];
} Axes;

KERNEL void copy_words(POINTER(source), POINTER(target), const Axes axes, i64 count, i64 threads,
                       i64 groups) {
  for (i64 word = GROUP * threads + THREAD; word < count; word += groups * threads) {
    i64 rest = word, from = 0, to = 0;
    for (int k = 0; k + 1 < axes.rank; ++k) {
      const i64 extent = axes.extent[k];
      const i64 outer = count >> 32 ? rest / extent : (i64)((u32)rest / (u32)extent);
      from += (rest - outer * extent) * axes.from[k];
      to += (rest - outer * extent) * axes.to[k];
      rest = outer;
    }
    from += rest * axes.from[axes.rank - 1];
    to += rest * axes.to[axes.rank - 1];
    AT(Word, target)[to] = AT(Word, source)[from];
  }
}
)";

/// The widest word in which every address is aligned.
int word_bytes_of(const Runs& runs, Pointer from, Pointer to) {
  std::int64_t bits = widest_word | runs.bytes | from.offset | to.offset;
  for (const std::int64_t stride : runs.from.strides) bits |= stride;
  for (const std::int64_t stride : runs.to.strides) bits |= stride;
  return 1 << std::countr_zero(static_cast<std::uint64_t>(bits));
}

}  // namespace

std::string copy_kernel_source(int word_bytes) {
  const auto word = word_bytes == widest_word ? "Bytes16" : fmt::format("u{}", 8 * word_bytes);
  return fmt::format("#define MOST_AXES {}\ntypedef {} Word;\n{}", most_axes, word, kernel_text);
}

void launch_copy(Driver& driver, Queue& queue, const Runs& runs, Pointer from, Pointer to) {
  from = from + runs.from.offset;
  to = to + runs.to.offset;
  const int word = word_bytes_of(runs, from, to);
  Axes axes;
  axes.add(runs.bytes / word, 1, 1);
  for (int k = runs.shape.size() - 1; k >= 0; --k) {
    axes.add(runs.shape[k], runs.from.strides[k] / word, runs.to.strides[k] / word);
  }
  const std::int64_t count = product(runs.shape) * (runs.bytes / word);
  Kernel& kernel = driver.kernel(copy_kernel_source(word), "copy_words");
  const std::int64_t threads = std::min(256, kernel.largest_group);
  const std::int64_t groups = std::min<std::int64_t>(ceil_div(count, threads), 1 << 22);
  Arguments arguments;
  arguments.pointer(from).pointer(to).value(axes).value(count).value(threads).value(groups);
  queue.launch(kernel, {groups, static_cast<int>(threads)}, arguments);
}

}  // namespace nxa::device
