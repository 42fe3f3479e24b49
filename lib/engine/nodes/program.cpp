#include "engine/nodes/program.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "array/coalesce.hpp"
#include "base/bad_value.hpp"
#include "base/fail.hpp"
#include "device/kernels.hpp"
#include "engine/device/crossing.hpp"
#include "engine/workspace.hpp"
#include "kernels/copy.hpp"
#include "kernels/number_text.hpp"
#include "kernels/unaligned.hpp"

namespace nxa {
namespace {

/// Below this length, calling kernels row by row costs more than a copy that joins the rows.
constexpr std::int64_t shortest_row = 192;

/// The block with as few axes as keep its C order.
ConstBlock simplified(ConstBlock block) {
  coalesce(block.shape, {&block.strides, 1});
  return block;
}

/// Whether walking the block in C order would be slow.
bool is_awkward(const ConstBlock& simple) {
  if (simple.rank() == 1) return false;
  const std::int64_t inner = std::abs(simple.strides.back());
  const auto is_nearer = [&](std::int64_t stride) {
    return stride != 0 && std::abs(stride) < inner;
  };
  return simple.shape.back() < shortest_row || std::ranges::any_of(simple.strides, is_nearer);
}

std::string lost_range_text(Dtype from, Dtype to) {
  const bool has_infinity =
      kind_of(to) >= Kind::floating && to != Dtype::float8_e4m3fn && to != Dtype::float4_e2m1fn;
  const bool lacks_nan = kind_of(to) == Kind::integer || to == Dtype::float4_e2m1fn;
  std::string text = fmt::format("values outside the range of {} {}", to,
                                 has_infinity ? "became infinite" : "were saturated");
  if (kind_of(from) >= Kind::floating && lacks_nan) text += ", or NaN became 0";
  if (kind_of(from) == Kind::complex && kind_of(to) != Kind::complex) {
    text = "imaginary parts were dropped, or " + text;
  }
  return text;
}

std::string first_misfit(const CastKernel& cast, Dtype from, const std::byte* values,
                         std::int64_t count) {
  alignas(double) std::array<std::byte, 2 * sizeof(double)> unused{};
  std::string text;
  for (std::int64_t i = 0; i < count && text.empty(); ++i) {
    const std::byte* value = values + i * width_of(from);
    if (cast(value, unused.data(), 1)) NumberText(from, NumberStyle::plain).append(value, text);
  }
  return text;
}

}  // namespace

Program::Program(std::vector<Dtype> inputs, std::vector<Step> steps)
    : steps_(std::move(steps)), dtypes_(std::move(inputs)) {
  const auto first_result = static_cast<int>(dtypes_.size());
  std::vector<int> uses_left(first_result + steps_.size());
  for (const Step& step : steps_) {
    dtypes_.push_back(step.dtype);
    for (const int argument : step.arguments) ++uses_left[argument];
  }
  std::vector<int> free_slots;
  for (const Step& step : steps_) {
    Kernel kernel;
    const Dtype from = dtypes_[step.arguments.back()];
    if (step.op) {
      kernel.map = find_map_kernel(*step.op, from);
      if (kernel.map == nullptr) fail("elementwise kernel {} takes no {}", int(*step.op), from);
    } else {
      kernel.cast.emplace(from, step.dtype, step.overflow);
    }
    if (free_slots.empty()) free_slots.push_back(slot_count_++);
    kernel.slot = free_slots.back();
    free_slots.pop_back();
    for (const int argument : step.arguments) {
      if (--uses_left[argument] == 0 && argument >= first_result) {
        free_slots.push_back(kernels_[argument - first_result].slot);
      }
    }
    widest_ = std::max(widest_, width_of(step.dtype));
    kernels_.push_back(kernel);
  }
}

void Program::run(Workspace& space, std::span<const ConstBlock> inputs, const Block& result) const {
  const Workspace::Scope scope(space);
  std::vector<ConstBlock> handy(inputs.begin(), inputs.end());
  for (ConstBlock& input : handy) {
    if (is_awkward(simplified(input))) input = space.densify(input);
  }
  const ConstBlock simple = simplified(result);
  if (simple.strides.back() == 1 && !is_awkward(simple)) {
    run_rows(space, handy, result);
  } else {
    space.write_densely(result, [&](const Block& dense) { run_rows(space, handy, dense); });
  }
}

void Program::launch(Workspace& space, std::span<const ConstBlock> inputs,
                     const Block& result) const {
  device::Driver& driver = space.site().driver();
  if (std::ranges::none_of(steps_, device::may_report)) {
    device::run_chain(driver, steps_, inputs, result, nullptr);
    return;
  }
  const Workspace::Scope scope(space);
  const Block reports = space.allocate(Dtype::int64, {std::ssize(steps_)});
  space.processor().zero(reports.data, reports.size() * width_of(reports.dtype));
  device::run_chain(driver, steps_, inputs, result, reports.data);
  const ConstBlock fetched =
      space.on(Device(), [&] { return bring(space, reports, Device(driver)); });
  for (std::int64_t i = 0; i < std::ssize(steps_); ++i) {
    const std::byte* report = fetched.at({i});
    if (load_unaligned<std::int64_t>(report, 0) == 0) continue;
    if (steps_[i].op) {
      // The report is a negative exponent, which the host's kernel refuses in its own words.
      std::int64_t unused = 0;
      kernels_[i].map(std::array{report, report}.data(), reinterpret_cast<std::byte*>(&unused), 1);
    } else {
      report_lost_range(space, steps_[i], "");
    }
  }
}

void Program::run_rows(Workspace& space, std::span<const ConstBlock> inputs,
                       const Block& result) const {
  Dims rows = result.shape;
  std::vector<Dims> strides;
  for (const ConstBlock& input : inputs) strides.push_back(input.strides);
  strides.push_back(result.strides);
  coalesce(rows, strides);
  const std::int64_t length = std::exchange(rows.back(), 1);
  const std::int64_t strip = std::min(length, space.context().strip_elements);

  std::vector<std::byte*> slots(slot_count_);
  for (std::byte*& slot : slots) slot = space.allocate(strip * widest_);

  // An input whose rows are not contiguous is gathered into a strip of its own.
  struct Gathered {
    std::byte* strip = nullptr;
    const std::byte* from = nullptr;
  };
  std::vector<Gathered> gathered(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (strides[i].back() != 1) gathered[i].strip = space.allocate(strip * width_of(dtypes_[i]));
  }

  std::vector<const std::byte*> values(dtypes_.size());
  std::vector<const std::byte*> row(inputs.size());
  std::vector<std::int64_t> byte_steps;
  byte_steps.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    byte_steps.push_back(strides[i].back() * width_of(dtypes_[i]));
  }
  const int result_width = width_of(result.dtype);
  for_each_index(rows, [&](const Dims& index) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      row[i] = inputs[i].data + dot(index, strides[i]) * width_of(dtypes_[i]);
    }
    std::byte* result_row = result.data + dot(index, strides.back()) * result_width;
    for (std::int64_t at = 0; at < length; at += strip) {
      const std::int64_t count = std::min(strip, length - at);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const std::byte* from = row[i] + at * byte_steps[i];
        Gathered& own = gathered[i];
        values[i] = own.strip != nullptr ? own.strip : from;
        // A repeated value is spread once, by the first and longest strip that has it.
        if (own.strip == nullptr || (byte_steps[i] == 0 && own.from == from)) continue;
        copy_block({from, dtypes_[i], {count}, {strides[i].back()}},
                   {own.strip, dtypes_[i], {count}, {1}});
        own.from = from;
      }
      run_strip(space, values, slots, result_row + at * result_width, count);
    }
  });
}

void Program::run_strip(Workspace& space, std::span<const std::byte*> values,
                        std::span<std::byte* const> slots, std::byte* result,
                        std::int64_t count) const {
  const std::size_t first_result = values.size() - steps_.size();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const Step& step = steps_[i];
    const Kernel& kernel = kernels_[i];
    std::byte* to = i + 1 == steps_.size() ? result : slots[kernel.slot];
    std::array<const std::byte*, most_arguments> arguments{};
    for (std::size_t k = 0; k < step.arguments.size(); ++k) {
      arguments[k] = values[step.arguments[k]];
    }
    if (kernel.map != nullptr) {
      kernel.map(arguments.data(), to, count);
    } else if ((*kernel.cast)(arguments[0], to, count) && !step.label.empty()) {
      const bool fails = step.overflow == Overflow::error;
      const Dtype from = dtypes_[step.arguments[0]];
      report_lost_range(space, step,
                        fails ? first_misfit(*kernel.cast, from, arguments[0], count) : "");
    }
    values[first_result + i] = to;
  }
}

void Program::report_lost_range(Workspace& space, const Step& step,
                                const std::string& value) const {
  if (step.failure) throw BadValue(*step.failure);
  const Dtype from = dtypes_[step.arguments[0]];
  if (step.overflow == Overflow::error) {
    throw BadValue(
        compose("{}: {} does not fit {}; {} overflow=saturate, wrap or warn to go on", step.label,
                value.empty() ? fmt::format("a value of {}", from) : "the value " + value,
                step.dtype, step.label.starts_with("cast(") ? "give it" : "cast it first, with"));
  }
  bool& reported = space.state(&step, [] { return std::make_unique<bool>(false); });
  if (std::exchange(reported, true)) return;
  space.context().warn(fmt::format("{}: {}", step.label, lost_range_text(from, step.dtype)));
}

}  // namespace nxa
