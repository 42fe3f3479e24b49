#include "app/report/stages.hpp"

#include <algorithm>
#include <string>

#include "app/report/grid.hpp"
#include "app/report/json.hpp"
#include "app/report/table.hpp"
#include "app/report/words.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "engine/node.hpp"
#include "ops/expr.hpp"
#include "ops/text.hpp"

namespace nxa::app {
namespace {

using pipeline::Stage;

constexpr std::int64_t most_positions_drawn = 120;

std::string site_of(const Stage& stage) { return node_of(stage.result)->site().id(); }

Json json_of(const Stage& stage) {
  const Layout& layout = layout_of(stage.result);
  return Json::object({
      {"stage", stage.text},
      {"dtype", ops::type_name(stage.result)},
      {"shape", layout.shape()},
      {"axes", Json::names(stage.result.axis_names())},
      {"strides", layout.strides()},
      {"offset", layout.offset()},
      {"span", Dims{layout.span().lo, layout.span().hi}},
      {"contiguous", layout.contiguous()},
      {"distinct", layout.distinct()},
      {"view", stage.view},
      {"device", site_of(stage)},
  });
}

std::string layout_word(const Layout& layout) {
  if (layout.contiguous()) return "contiguous";
  return layout.distinct() ? "strided" : "overlapping";
}

void print_stages(const std::vector<Stage>& stages, bool has_input) {
  Table table({{.title = "stage", .style = Style::cyan},
               {"makes"},
               {"dtype"},
               {"shape"},
               {"strides"},
               {"offset", Table::Align::right},
               {"span"},
               {"layout"},
               {"device"}});
  const bool has_devices =
      std::ranges::any_of(stages, [](const Stage& stage) { return site_of(stage) != "host"; });
  for (const Stage& stage : stages) {
    const Layout& layout = layout_of(stage.result);
    const bool is_input =
        has_input && (&stage == &stages.front() || stage.text.starts_with("input ."));
    const std::string makes = stage.view ? "view" : "new";
    table.add_row({stage.text, is_input ? "" : makes, std::string(ops::type_name(stage.result)),
                   shape_text(stage.result), to_string(layout.strides()),
                   std::to_string(layout.offset()),
                   fmt::format("[{}, {})", layout.span().lo, layout.span().hi), layout_word(layout),
                   has_devices ? site_of(stage) : ""});
  }
  table.print();
}

void print_reasons(const std::vector<Stage>& stages) {
  if (!std::ranges::all_of(stages, &Stage::view)) print_line();
  for (const Stage& stage : stages) {
    if (!stage.view) print_wrapped(stage.text + " is not a view: " + stage.why_not_view);
  }
}

/// "[i, j] is at 7 + 4*i - j"
std::string position_formula(const Layout& layout) {
  std::string index;
  std::string sum = layout.offset() == 0 ? "" : std::to_string(layout.offset());
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::string name =
        layout.rank() <= 6 ? std::string(1, char('i' + axis)) : fmt::format("i{}", axis);
    index += (axis == 0 ? "" : ", ") + name;
    const std::int64_t stride = layout.strides()[axis];
    if (stride == 0) continue;
    if (!sum.empty()) sum += stride < 0 ? " - " : " + ";
    sum += std::abs(stride) == 1 ? name : fmt::format("{}*{}", std::abs(stride), name);
  }
  return fmt::format("[{}] is at {}", index, sum.empty() ? "0" : sum);
}

void print_positions(const Stage& stage) {
  const Layout& layout = layout_of(stage.result);
  if (layout.rank() == 0 || layout.size() == 0 || layout.size() > most_positions_drawn) return;
  print_line();
  print_wrapped(fmt::format("buffer positions after {}: {}", stage.text, position_formula(layout)),
                Style::faint);
  Grid grid(layout.shape());
  for_each_index(layout.shape(),
                 [&](const Dims& index) { grid.add(std::to_string(layout.position(index))); });
  grid.finish();
}

/// The result's positions, and those of the last view that a new array puts in order.
void print_grids(const std::vector<Stage>& stages) {
  const auto scattered = std::find_if(stages.rbegin(), stages.rend(), [](const Stage& stage) {
    return !layout_of(stage.result).contiguous();
  });
  if (!stages.back().view && scattered != stages.rend()) print_positions(*scattered);
  print_positions(stages.back());
}

void print_plan(const PlanSummary& plan) {
  Table table({{"pass"},
               {"over"},
               {"block"},
               {"tasks", Table::Align::right},
               {"reads", Table::Align::right}});
  for (const PlanSummary::Pass& pass : plan.passes) {
    table.add_row({pass.purpose, to_string(pass.shape), to_string(pass.block), grouped(pass.tasks),
                   size_text(pass.bytes_read)});
  }
  table.print_as_paragraph();
  const std::string totals =
      fmt::format("{}, {} read, {} of memory, {} spilled", counted(std::ssize(plan.passes), "pass"),
                  size_text(plan.bytes_read), size_text(plan.peak_memory),
                  plan.spill_bytes == 0 ? "nothing" : size_text(plan.spill_bytes));
  print_line();
  print_wrapped(totals, Style::bold);
  if (plan.requests > 0) {
    print_wrapped(fmt::format("from servers: about {}", counted(plan.requests, "request")),
                  Style::bold);
  }
  if (plan.copies > 0) {
    print_wrapped(
        fmt::format("between host and device: about {} in {} {}", size_text(plan.bytes_crossed),
                    grouped(plan.copies), plan.copies == 1 ? "copy" : "copies"),
        Style::bold);
  }
  for (const std::string& what : plan.declined) print_wrapped(what + ", so the host does it");
}

}  // namespace

void print_explanation(const std::vector<Stage>& stages, bool has_input,
                       const std::vector<std::string>& counted, const PlanSummary& plan) {
  print_stages(stages, has_input);
  print_reasons(stages);
  print_grids(stages);
  print_plan(plan);
  for (const std::string& text : counted) {
    print_wrapped(
        fmt::format("before those, a pass has just been run to count the result of {}", text));
  }
}

void print_explanation_as_json(const std::vector<Stage>& stages,
                               const std::vector<std::string>& counted, const PlanSummary& plan) {
  std::vector<Json> entries(stages.size());
  std::ranges::transform(stages, entries.begin(), json_of);
  const Json report = Json::object({
      {"stages", Json::list(entries)},
      {"passes", static_cast<std::int64_t>(plan.passes.size())},
      {"counting_passes", std::ssize(counted)},
      {"bytes_read", plan.bytes_read},
      {"peak_memory", plan.peak_memory},
      {"spill_bytes", plan.spill_bytes},
      {"requests", plan.requests},
  });
  print_line(report.text());
}

}  // namespace nxa::app
