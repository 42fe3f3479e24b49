// What all generated kernels share: their types, and how threads find their elements.
//
// Beside the dialect of device/driver.hpp, a kernel's text has:
//
//   Index                     a number for each axis of a Walk, the innermost first
//   index_of(number, extent)  the index of an element
//   position(index, strides)
//   THREADS                   the last parameters, which launch_threads passes
//   OWN_NUMBER(n)             declares the thread's number, and ends a thread that is left over
//   BLOCK(name), ELEMENTS     the parameters for each block of launch_elements, and after them
//   OWN_INDEX                 as OWN_NUMBER, for the `index` of the thread's element
//   ELEMENT(type, name)       a pointer to that element of a block
//
// A GPU reaches its memory's speed only if each thread has several loads under way. So where a text
// starts with pack_text(), a thread takes a pack: PACK neighbours along the innermost axis.
//
//   pack_at(number, extent)   the index of the pack's first element
//   pack_count(first, end)    its elements, fewer than PACK at the end of a row
//   OWN_PACK                  as OWN_INDEX, for the `index` and `count` of the thread's pack
//   PACK_OF(type, name)       declares the array `name.at`
//   LOAD_PACK(type, name, first, stride, count)    declares it, and repeats the last element
//   STORE_PACK(name, first, stride, count)
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/driver.hpp"
#include "kernels/block.hpp"

namespace nxa::device {

inline constexpr int walk_rank = 5;
using Index = std::array<std::int64_t, walk_rank>;

/// Elements that one launch covers in several blocks of one shape.
struct Walk {
  Index extent;
  std::int64_t count = 1;
  std::vector<Index> strides;         ///< Of each block.
  std::vector<std::int64_t> offsets;  ///< Of each block's first element.
};

/// Covers `shape` in the memory order of the first strides: in one walk, unless more than walk_rank
/// axes are left once those that continue each other are joined.
void for_each_walk(const Dims& shape, std::vector<Dims> strides,
                   const std::function<void(const Walk&)>& visit);

/// The C type of a dtype's elements. Those that C cannot compute with are unsigned codes.
[[nodiscard]] std::string_view type_of(Dtype dtype);

/// A type that only moves the bits of a dtype's elements, which every device has.
[[nodiscard]] std::string_view word_of(Dtype dtype);

/// Defines `T` as a type for a compute dtype, and `plus` and `times` on it. Integers wrap.
[[nodiscard]] std::string arithmetic_text(Dtype dtype);

/// The pack for elements of these widths: one load of the narrowest, unless the widest would then
/// take too many registers. 1 for a CPU, whose compiler makes vectors of whole groups.
[[nodiscard]] int pack_for(const Driver& driver, int narrowest, int widest);

[[nodiscard]] std::string pack_text(int pack);

/// How many packs a walk has.
[[nodiscard]] std::int64_t packs_in(const Walk& walk, int pack);

/// The entry point `name` of `text`, after what all kernels share.
[[nodiscard]] Kernel& kernel_of(Driver& driver, std::string_view text, const std::string& name);

/// Where a block's element at `offset` lies.
[[nodiscard]] Pointer pointer_into(const ConstBlock& block, std::int64_t offset);

/// About how many threads keep the device busy.
[[nodiscard]] std::int64_t enough_threads(const Driver& driver);

void launch_threads(Driver& driver, Kernel& kernel, Arguments arguments, std::int64_t count);

/// Adds a BLOCK for each block of the walk, and then its extent.
[[nodiscard]] Arguments with_blocks(Arguments arguments, std::span<const ConstBlock> blocks,
                                    const Walk& walk);

/// A thread for each pack of the blocks, whose parameters follow `arguments`.
void launch_elements(Driver& driver, Kernel& kernel, const Arguments& arguments,
                     std::span<const ConstBlock> blocks, int pack = 1);

}  // namespace nxa::device
