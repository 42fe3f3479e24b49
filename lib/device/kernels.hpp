// The kernels of every device, which do what their namesakes in lib/kernels do on the host.
//
// Blocks have the addresses of device/addresses.hpp, on the driver's device, and are not empty. The
// work goes to the driver's common queue and is not waited for. A kernel's text depends on
// operations and dtypes alone, and is compiled when it is first needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "array/move.hpp"
#include "device/driver.hpp"
#include "kernels/block.hpp"
#include "kernels/index.hpp"
#include "kernels/reduce.hpp"
#include "kernels/scan.hpp"
#include "kernels/step.hpp"

namespace nxa::device {

// Why a device cannot compute a case as the language specifies it; empty if it can.
// `operand` is the dtype of the last operand.
[[nodiscard]] std::string obstacle_to_step(const Properties& device, const Step& step,
                                           Dtype operand);
[[nodiscard]] std::string obstacle_to_reduction(const Properties& device, ReduceOp op, Dtype dtype);
[[nodiscard]] std::string obstacle_to_arithmetic(const Properties& device, Dtype dtype);

/// The name of an operation in the language.
[[nodiscard]] std::string_view name_of(MapOp op);
[[nodiscard]] std::string_view name_of(ReduceOp op);

/// As many as a kernel's arguments have room for.
inline constexpr int most_chain_inputs = 14;

/// Whether run_chain can have something to report of this step.
[[nodiscard]] bool may_report(const Step& step);

/// Runs the steps as one kernel. An input in the host's memory is one repeated value, and becomes
/// an argument. An input may be the result itself.
///
/// `reports` has an int64 for each step, or is null if none may report. A cast that loses range
/// sets its own to 1, and an integer power to a negative exponent that it met.
void run_chain(Driver& driver, std::span<const Step> steps, std::span<const ConstBlock> inputs,
               const Block& result, std::byte* reports);

void copy_block(Driver& driver, const ConstBlock& from, const Block& to);
void add_block(Driver& driver, const ConstBlock& from, const Block& to);

/// Spreads the packed elements at the positions of `from` over `to`, a byte each.
void unpack_block(Driver& driver, const std::byte* packed, const Affine& from, const Block& to);

/// `from` is dense, and fills whole bytes.
void pack_block(Driver& driver, const ConstBlock& from, std::byte* packed);

void gather_block(Driver& driver, const ConstBlock& from, int axis, std::int64_t first,
                  const ConstBlock& indices, const Block& to);
void scatter_block(Driver& driver, ScatterOp op, const ConstBlock& from, int axis,
                   std::int64_t first, const ConstBlock& indices, const Block& to);

/// Each row of the int64 `entries` is an index and a number: row `number` of `to` becomes
/// `from[index - first, number % from.shape[1]]`. All three are dense.
void gather_entries(Driver& driver, const ConstBlock& from, std::int64_t first,
                    const ConstBlock& entries, std::byte* to);

void multiply_matrices(Driver& driver, const ConstBlock& a, const ConstBlock& b, const Block& to,
                       bool accumulate);

[[nodiscard]] std::unique_ptr<Accumulator> make_accumulator(Driver& driver,
                                                            const Reduction& reduction,
                                                            Dtype dtype);
[[nodiscard]] std::unique_ptr<Scanner> make_scanner(Driver& driver, ReduceOp op, Dtype dtype);

}  // namespace nxa::device
