// A chain of elementwise operations as one kernel, whose values stay in registers.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "device/addresses.hpp"
#include "device/kernels.hpp"
#include "device/kernels/cast.hpp"
#include "device/kernels/formulas.hpp"
#include "device/kernels/launch.hpp"

namespace nxa::device {
namespace {

constexpr std::string_view chain_kernel = R"({pack}{casts}
KERNEL void chain(POINTER(reports), {constants}BLOCK(result), {blocks}ELEMENTS) {{
  OWN_PACK;
{loads}
  PACK_OF({type}, results);
  #pragma unroll
  for (int k = 0; k < PACK; ++k) {{
{body}
    results.at[k] = v{last};
  }}
  STORE_PACK(results, ELEMENT({type}, result), result_strides.at[0], count)
}}
)";

/// Fewer elements are cast by the kernel that serves all dtypes, which saves compiling one.
constexpr std::int64_t least_for_own_cast = 1 << 18;

/// A long chain waits for arithmetic, not for memory, and a pack would multiply its compile time.
int pack_of_chain(const Driver& driver, std::span<const ConstBlock> blocks, std::size_t steps) {
  const auto width = [](const ConstBlock& block) { return width_of(block.dtype); };
  const auto [narrowest, widest] = std::ranges::minmax(blocks, {}, width);
  const auto most = static_cast<int>(std::bit_floor(std::max<std::size_t>(128 / steps, 1)));
  return std::min(pack_for(driver, width(narrowest), width(widest)), most);
}

/// Value `i` of the chain is the variable `v<i>`.
class ChainWriter {
 public:
  explicit ChainWriter(const Properties& device) : device_(device) {}

  void add_input(Dtype dtype, bool is_constant) {
    const std::size_t i = dtypes_.size();
    dtypes_.push_back(dtype);
    if (is_constant) {
      constants_ += fmt::format("const Pair64 bytes{}, ", i);
      body_ += fmt::format(
          "  union {{ Pair64 bytes; {0} value; }} both{1} = {{bytes{1}}};\n"
          "  const {0} v{1} = both{1}.value;\n",
          type_of(dtype), i);
    } else {
      blocks_ += fmt::format("BLOCK(input{}), ", i);
      loads_ += fmt::format(
          "  LOAD_PACK({0}, pack{1}, ELEMENT({0}, input{1}), input{1}_strides.at[0], count)\n",
          type_of(dtype), i);
      body_ += fmt::format("  const {0} v{1} = pack{1}.at[k];\n", type_of(dtype), i);
    }
  }

  void add_step(const Step& step) {
    const std::string_view type = type_of(step.dtype);
    body_ += fmt::format("  {0} v{1};\n  {{\n    {0} r; i64 report = 0;", type, dtypes_.size());
    char name = 'a';
    for (const int i : step.arguments) {
      body_ += fmt::format(" const {} {} = v{};", type_of(dtypes_[i]), name++, i);
    }
    const Dtype from = dtypes_[step.arguments.back()];
    casts_ = casts_ || !step.op;
    body_ += step.op ? formula_text(*step.op, from)
                     : cast_text(device_, from, step.dtype, step.overflow) + " report = lost;";
    if (may_report(step)) {
      body_ += fmt::format("\n    if (report != 0) AT(i64, reports)[{}] = report;", steps_);
    }
    body_ += fmt::format("\n    v{} = r;\n  }}\n", dtypes_.size());
    dtypes_.push_back(step.dtype);
    ++steps_;
  }

  [[nodiscard]] std::string text(int pack) const {
    return fmt::format(
        chain_kernel, fmt::arg("pack", pack_text(pack)),
        fmt::arg("casts", casts_ ? cast_functions : ""), fmt::arg("constants", constants_),
        fmt::arg("blocks", blocks_), fmt::arg("loads", loads_), fmt::arg("body", body_),
        fmt::arg("type", type_of(dtypes_.back())), fmt::arg("last", dtypes_.size() - 1));
  }

 private:
  const Properties& device_;
  std::vector<Dtype> dtypes_;
  int steps_ = 0;
  bool casts_ = false;
  std::string constants_;
  std::string blocks_;
  std::string loads_;
  std::string body_;
};

}  // namespace

bool may_report(const Step& step) {
  if (step.op) {
    return step.op == MapOp::pow && kind_of(step.dtype) == Kind::integer && is_signed(step.dtype);
  }
  const bool can_lose = step.overflow == Overflow::warn || step.overflow == Overflow::error;
  return can_lose && !step.label.empty() && kind_of(step.dtype) != Kind::boolean;
}

void run_chain(Driver& driver, std::span<const Step> steps, std::span<const ConstBlock> inputs,
               const Block& result, std::byte* reports) {
  if (steps.size() == 1 && !steps[0].op && result.size() < least_for_own_cast) {
    cast_block(driver, inputs[0], result, steps[0].overflow, reports);
    return;
  }
  ChainWriter writer(driver.properties());
  Arguments arguments;
  arguments.pointer(pointer_at(reports != nullptr ? reports : result.data));
  std::vector<ConstBlock> blocks{result};
  for (const ConstBlock& input : inputs) {
    const bool is_constant = owner_of(input.data).is_host();
    writer.add_input(input.dtype, is_constant);
    if (is_constant) {
      std::array<std::uint64_t, 2> bytes{};
      std::memcpy(bytes.data(), input.data, width_of(input.dtype));
      arguments.value(bytes);
    } else {
      blocks.push_back(input);
    }
  }
  for (const Step& step : steps) writer.add_step(step);
  const int pack = pack_of_chain(driver, blocks, steps.size());
  launch_elements(driver, kernel_of(driver, writer.text(pack), "chain"), arguments, blocks, pack);
}

void add_block(Driver& driver, const ConstBlock& from, const Block& to) {
  const Step add{.op = MapOp::add, .dtype = to.dtype, .arguments = {0, 1}};
  run_chain(driver, {&add, 1}, std::array<ConstBlock, 2>{to, from}, to, nullptr);
}

}  // namespace nxa::device
