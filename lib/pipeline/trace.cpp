#include "pipeline/trace.hpp"

#include <algorithm>
#include <utility>

#include "ops/arguments.hpp"
#include "ops/state.hpp"
#include "pipeline/parser.hpp"

namespace nxa::pipeline {
namespace {

/// Where a step's values come from.
struct Lineage {
  bool from_input = false;  ///< They depend on `x`.
  bool is_piped = false;    ///< They are an earlier stage's, moved.
};

std::string description_of(const Expr& operand) {
  if (ops::literal_of(operand) == nullptr) {
    return fmt::format("{} {}", operand.dtype(), operand.shape());
  }
  return operand.rank() == 0 ? "a number" : fmt::format("a list of shape {}", operand.shape());
}

/// The steps that a call takes.
std::vector<std::size_t> operands_of(const Call& call) {
  std::vector<std::size_t> operands;
  for (const Argument& argument : call.arguments) {
    if (const auto* step = std::get_if<StepRef>(&argument.value)) operands.push_back(step->index);
    if (const auto* steps = std::get_if<std::vector<StepRef>>(&argument.value)) {
      for (const StepRef step : *steps) operands.push_back(step.index);
    }
  }
  return operands;
}

class Tracer {
 public:
  Tracer(const Pipeline::Program& program, const std::optional<Expr>& x, const NamedArrays& named)
      : program_(program), x_(x), named_(named) {}

  Trace run() && {
    for (const Step& step : program_.steps) {
      try {
        std::visit([&](const auto& action) { perform(action, step.place); }, step.action);
      } catch (const Error& error) {
        fail_showing(program_.text, place_of(error, step), error.message(), note_on(step));
      }
    }
    return std::move(trace_);
  }

 private:
  void yield(Expr result, Lineage lineage) {
    results_.push_back(std::move(result));
    lineages_.push_back(lineage);
  }

  void perform(const Expr& constant, Place /*place*/) { yield(constant, {}); }

  void perform(const Load& load, Place /*place*/) {
    if (load.name == "x") {
      if (!x_) fail("the pipeline uses x, but there is no input");
      return yield(ops::strong(*x_), {.from_input = true});
    }
    const auto found = named_.find(load.name);
    if (found == named_.end()) fail("no array is given for '{}'", load.name);
    yield(found->second, {});
  }

  void perform(const Call& call, Place /*place*/) {
    const Operation& operation = *call.operation;
    if (operation.tests_numbers) check_piped_boolean(operands_of(call));
    yield(operation.build(Arguments(call, results_)), lineage_of(call));
    if (operation.name == "cast" && lineages_.back().from_input &&
        kind_of(results_.back().dtype()) == Kind::floating) {
      trace_.casts_input_to_float = true;
    }
  }

  void perform(const Pipe& pipe, Place place) {
    Expr result = ops::strong(results_[pipe.from.index]);
    if (pipe.top_level) {
      trace_.stages.push_back(stage_of(result, place));
      result = trace_.result();
    }
    Lineage lineage = lineages_[pipe.from.index];
    lineage.is_piped = true;
    yield(result, lineage);
  }

  [[nodiscard]] Lineage lineage_of(const Call& call) const {
    const std::vector<std::size_t> operands = operands_of(call);
    const bool is_view = call.operation->group == Group::view && call.operation->name != "bitcast";
    return {std::ranges::any_of(operands, [&](std::size_t i) { return lineages_[i].from_input; }),
            is_view && lineages_[operands[0]].is_piped};
  }

  [[nodiscard]] Stage stage_of(const Expr& result, Place place) const {
    std::string text(place.in(program_.text));
    const auto& origin = result.state().origin;
    const auto is_origin = [&](const Expr& source) { return source.state().origin == origin; };
    const bool view = trace_.stages.empty() ? origin->why_fresh.empty() || (x_ && is_origin(*x_))
                                            : is_origin(trace_.result());
    if (view) return {std::move(text), result, true};
    const std::string& why = origin->why_fresh;
    const bool is_transfer = origin->positions && origin->node == node_of(result);
    return {std::move(text),
            is_transfer ? result : ops::fresh(node_of(result), why, result.state().notes), false,
            why};
  }

  void check_piped_boolean(std::span<const std::size_t> operands) const {
    const auto is_boolean = [&](std::size_t i) {
      return kind_of(results_[i].dtype()) == Kind::boolean;
    };
    const auto is_piped_boolean = [&](std::size_t i) {
      return lineages_[i].is_piped && is_boolean(i);
    };
    const auto is_number = [&](std::size_t i) {
      return !is_boolean(i) && (results_[i].rank() == 0 || ops::literal_of(results_[i]) != nullptr);
    };
    if (std::ranges::any_of(operands, is_piped_boolean) &&
        (operands.size() == 1 || std::ranges::any_of(operands, is_number))) {
      fail(
          "x is the boolean that the stage before gives, but is tested as a number; '|' joins "
          "stages, so write 'or' to join conditions");
    }
  }

  static Place place_of(const Error& error, const Step& step) {
    const auto* blamed = dynamic_cast<const ops::ArgumentError*>(&error);
    const auto* call = std::get_if<Call>(&step.action);
    if (blamed == nullptr || call == nullptr) return step.place;
    const Argument* argument = call->find(blamed->param());
    return argument != nullptr ? argument->place : step.place;
  }

  /// "given float32 [3, 4] and a number"
  [[nodiscard]] std::string note_on(const Step& step) const {
    const auto* call = std::get_if<Call>(&step.action);
    if (call == nullptr) return "";
    const std::vector<std::size_t> operands = operands_of(*call);
    std::string note;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const std::string_view joint = k + 1 == operands.size() ? " and " : ", ";
      note += k == 0 ? "given " : joint;
      note += description_of(results_[operands[k]]);
    }
    return note;
  }

  const Pipeline::Program& program_;
  const std::optional<Expr>& x_;
  const NamedArrays& named_;
  std::vector<Expr> results_;
  std::vector<Lineage> lineages_;
  Trace trace_;
};

Place first_stage(const Pipeline::Program& program) {
  return std::ranges::find_if(program.steps,
                              [](const Step& step) {
                                const auto* pipe = std::get_if<Pipe>(&step.action);
                                return pipe != nullptr && pipe->top_level;
                              })
      ->place;
}

}  // namespace

Trace trace(const Pipeline& pipeline, const std::optional<Expr>& x, const NamedArrays& named) {
  const Pipeline::Program& program = pipeline.program();
  if (x && !pipeline.uses("x")) {
    fail_showing(program.text, first_stage(program),
                 fmt::format("the pipeline ignores its input; {}", advice_on_ignored_input),
                 "given " + description_of(*x));
  }
  return Tracer(program, x, named).run();
}

}  // namespace nxa::pipeline
