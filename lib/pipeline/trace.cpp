#include "pipeline/trace.hpp"

#include <algorithm>
#include <utility>

#include "base/names.hpp"
#include "ops/arguments.hpp"
#include "ops/state.hpp"
#include "ops/text.hpp"
#include "pipeline/naming.hpp"
#include "pipeline/parser.hpp"

namespace nxa::pipeline {
namespace {

/// Where a step's values come from.
struct Lineage {
  bool from_input = false;  ///< They depend on `x`.
  bool is_piped = false;    ///< They are an earlier stage's, moved.
};

std::string description_of(const Flow& operand) {
  if (operand.group() != nullptr) return "a group";
  const Expr& array = operand.array();
  if (ops::literal_of(array) == nullptr)
    return fmt::format("{} {}", ops::type_name(array), array.shape());
  return array.rank() == 0 ? "a number" : fmt::format("a list of shape {}", array.shape());
}

/// The array of this name in a group, or the array itself; null if there is none.
const Expr* array_in(const Flow* flow, const std::string& member) {
  if (flow == nullptr || flow->group() == nullptr)
    return flow != nullptr ? &flow->array() : nullptr;
  const auto found = flow->group()->group().variables.find(member);
  return found != flow->group()->group().variables.end() ? &found->second.values() : nullptr;
}

/// `before` is the array that flowed in, if any.
Stage stage_of(std::string text, const Expr& result, const Expr* before, bool may_be_stored) {
  const auto& origin = result.state().origin;
  const bool view = (may_be_stored && origin->why_fresh.empty()) ||
                    (before != nullptr && before->state().origin == origin);
  if (view) return {std::move(text), result, true};
  const std::string& why = origin->why_fresh;
  const bool is_transfer = origin->positions && origin->node == node_of(result);
  return {std::move(text),
          is_transfer ? result : ops::fresh(node_of(result), why, result.state().notes), false,
          why};
}

/// Visits the arrays that an operation applies to, until `visit` returns true.
bool any_array(const Flow& flow, const std::function<bool(const Expr&)>& visit) {
  const Bundle* group = flow.group();
  if (group == nullptr) return visit(flow.array());
  return std::ranges::any_of(group->group().variables, [&](const auto& member) {
    return group->is_chosen(member.first) && visit(member.second);
  });
}

/// Whether it takes text along its axes, as it does numbers.
bool only_selects(const Operation& operation) {
  return operation.group == Group::view || operation.group == Group::labels || operation.selects;
}

class Tracer {
 public:
  Tracer(const Pipeline::Program& program, const std::optional<Flow>& x, const NamedFlows& named,
         const Options& options, const std::optional<std::string>& counterpart)
      : program_(program), x_(x), named_(named), counterpart_(counterpart), counting_{options} {}

  Trace run() && {
    results_.reserve(program_.steps.size() + 1);
    for (const Step& step : program_.steps) {
      try {
        std::visit([&](const auto& action) { perform(action, step.place); }, step.action);
        if (std::exchange(counting_.took_place, false))
          counted_.emplace_back(step.place.in(program_.text));
      } catch (const Error& error) {
        fail_showing(program_.text, place_of(error, step), error.message(), note_on(step));
      }
    }
    return {results_.back(), std::move(stages_), casts_input_to_float_, std::move(integers_cast_),
            std::move(counted_)};
  }

 private:
  void yield(Flow result, Lineage lineage) {
    results_.push_back(std::move(result));
    lineages_.push_back(lineage);
  }

  [[nodiscard]] const Flow& at(StepRef step) const { return results_[step.index]; }
  [[nodiscard]] Lineage derived_from(StepRef step) const {
    return {lineages_[step.index].from_input};
  }

  void perform(const Expr& constant, Place /*place*/) { yield(constant, {}); }

  void perform(const Load& load, Place /*place*/) {
    if (load.name == "x") {
      if (!x_) fail("the pipeline uses x, but there is no input");
      return yield(x_->group() != nullptr ? *x_ : ops::strong(x_->array()), {.from_input = true});
    }
    const auto found = named_.find(load.name);
    if (found == named_.end()) fail("no array is given for '{}'", load.name);
    if (!counterpart_ || load.is_whole) return yield(found->second, {});
    const Expr* array = array_in(&found->second, *counterpart_);
    if (array == nullptr) fail("the group {} has no array '{}'", load.name, *counterpart_);
    yield(*array, {});
  }

  void perform(const Member& member, Place /*place*/) {
    yield(member_of(at(member.of), member.path), derived_from(member.of));
  }

  void perform(const Update& update, Place /*place*/) {
    const auto& [of, path] = update.member;
    yield(
        update.value ? with_member(at(of), path, at(*update.value)) : without_member(at(of), path),
        derived_from(of));
  }

  void perform(const Gather& gather, Place /*place*/) {
    std::vector<std::pair<std::string, Flow>> members;
    Lineage lineage;
    for (const auto& [name, step] : gather.members) {
      members.emplace_back(name, at(step));
      lineage.from_input = lineage.from_input || lineages_[step.index].from_input;
    }
    yield(gathered(members, gather.x ? &at(*gather.x) : nullptr), lineage);
  }

  void perform(const Call& call, Place place) {
    const auto is_axis = [&](const Expr& array) {
      return knows(call, array, std::string(call.operand_instead->operation->name));
    };
    if (call.operand_instead && !any_array(at(operands_of(call)[0]), is_axis)) {
      // Its result stands last only until this call's takes that place.
      perform(*call.operand_instead, place);
      perform(with_operand(call, {results_.size() - 1}), place);
      results_.erase(results_.end() - 2);
      lineages_.erase(lineages_.end() - 2);
      return;
    }
    const std::vector<StepRef> operands = operands_of(call);
    const bool is_view = call.operation->group == Group::view && call.operation->name != "bitcast";
    const Lineage lineage{
        std::ranges::any_of(operands, [&](StepRef i) { return lineages_[i.index].from_input; }),
        is_view && lineages_[operands[0].index].is_piped};
    std::vector<const Bundle*> groups;
    for (const StepRef step : operands) {
      if (at(step).group() != nullptr) groups.push_back(at(step).group());
    }
    if (!groups.empty()) return yield(for_each_array(call, operands, groups), lineage);

    const Expr result = applied(call, operands, "");
    casts_input_to_float_ =
        casts_input_to_float_ || (lineage.from_input && is_cast_to_float(call, result));
    yield(result, lineage);
  }

  static bool is_cast_to_float(const Call& call, const Expr& result) {
    return call.operation->name == "cast" && kind_of(result.dtype()) == Kind::floating;
  }

  /// Of a group, it takes the array `member`.
  [[nodiscard]] Expr applied(const Call& call, std::span<const StepRef> operands,
                             const std::string& member) {
    const Arguments::ArrayOf array_of = [&](StepRef step) -> const Expr& {
      return *array_in(&at(step), member);
    };
    if (call.operation->tests_numbers) check_piped_boolean(operands, array_of);
    if (call.x_may_be_axis) refuse_two_readings(call, array_of(operands[0]));
    Expr result = built(call, array_of, counting_);
    // Text is what is moved or joined, or else sel's labels. As indices it would pass for numbers.
    const std::string_view name = call.operation->name;
    if (name == "sel" || name == "cat" || name == "stack") return result;
    for (const StepRef step : operands.subspan(is_text(result) ? 1 : 0))
      ops::refuse_text(array_of(step));
    return result;
  }

  Bundle for_each_array(const Call& call, std::span<const StepRef> operands,
                        std::span<const Bundle* const> groups) {
    require_common_names(groups);
    const auto is_chosen_here = [&](StepRef step) {
      return at(step).group() != nullptr && lineages_[step.index].from_input;
    };
    const auto own = std::ranges::find_if(operands, is_chosen_here);
    Bundle result = own != operands.end() ? *at(*own).group() : *groups[0];

    const std::map<std::string, std::string> renamed = renamed_arrays(call, result);
    std::vector<std::string> names = names_in(call);
    const bool names_any = !names.empty();
    std::erase_if(names, [&](const std::string& name) { return renamed.contains(name); });
    require_known(call, at(operands[0]), names);

    const auto change = [&](const std::string& member, const Variable& variable) -> Variable {
      const Expr& operand = *array_in(&at(operands[0]), member);
      const auto is_known = [&](const std::string& name) { return knows(call, operand, name); };
      if (names_any && std::ranges::none_of(names, is_known)) return variable;
      const Expr changed = names_any ? applied(narrowed(call, operand), operands, member)
                                     : applied(call, operands, member);
      if (is_cast_to_float(call, changed) && result.was_integer_among_floats(member))
        integers_cast_.insert(member);
      return changed;
    };
    result.change_chosen(change, /*keeps_links=*/groups.size() == 1);
    if (names_any && groups.size() == 1 && at(operands[0]).group() != nullptr &&
        only_selects(*call.operation))
      result.change_followers(change);
    result.rename_variables(renamed);
    return result;
  }

  static std::map<std::string, std::string> renamed_arrays(const Call& call, const Bundle& group) {
    std::map<std::string, std::string> names;
    if (!call.operation->renames) return names;
    for (const auto& [from, to] : std::get<Values>(call.arguments.back().value)) {
      const auto* name = std::get_if<std::string>(&to);
      const auto member = group.group().variables.find(from);
      if (name != nullptr && member != group.group().variables.end() &&
          !knows(call, member->second, from))
        names[from] = clean_name(*name);
    }
    return names;
  }

  static void require_known(const Call& call, const Flow& operand,
                            std::span<const std::string> names) {
    for (const std::string& name : names) {
      std::vector<std::string> known;
      const auto has_it = [&](const Expr& array) {
        std::ranges::copy(array.axis_names(), std::back_inserter(known));
        return knows(call, array, name);
      };
      if (!any_array(operand, has_it)) ops::fail_without_axis(name, known);
    }
  }

  void perform(const Pipe& pipe, Place place) {
    Flow result = at(pipe.from);
    if (result.group() == nullptr) result = ops::strong(result.array());
    if (pipe.top_level) {
      result = staged(result, std::string(place.in(program_.text)));
      flowing_ = results_.size();
    }
    yield(result, {lineages_[pipe.from.index].from_input, /*is_piped=*/true});
  }

  /// Notes the stage. Unless it is a view, its result is from now on an array of its own.
  Flow staged(const Flow& result, std::string text) {
    const Flow* before = flowing_ ? &results_[*flowing_] : x_ ? &*x_ : nullptr;
    const bool may_be_stored = !flowing_ || before->group() != nullptr;
    if (result.group() == nullptr) {
      return stages_
          .emplace_back(stage_of(std::move(text), result.array(),
                                 array_in(before, Variable(result.array()).name()), may_be_stored))
          .result;
    }
    Bundle group = *result.group();
    group.change_chosen([&](const std::string& member, const Variable& variable) {
      return stages_
          .emplace_back(stage_of(fmt::format("{} .{}", text, member), variable,
                                 array_in(before, member), may_be_stored))
          .result;
    });
    return group;
  }

  void check_piped_boolean(std::span<const StepRef> operands,
                           const Arguments::ArrayOf& array_of) const {
    const auto is_boolean = [&](StepRef i) {
      return kind_of(array_of(i).dtype()) == Kind::boolean;
    };
    const auto is_piped_boolean = [&](StepRef i) {
      return lineages_[i.index].is_piped && is_boolean(i);
    };
    const auto is_number = [&](StepRef i) {
      return !is_boolean(i) && (array_of(i).rank() == 0 || ops::literal_of(array_of(i)) != nullptr);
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
    const std::vector<StepRef> operands = operands_of(*call);
    std::string note;
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const std::string_view joint = k + 1 == operands.size() ? " and " : ", ";
      note += k == 0 ? "given " : joint;
      note += description_of(at(operands[k]));
    }
    return note;
  }

  const Pipeline::Program& program_;
  const std::optional<Flow>& x_;
  const NamedFlows& named_;
  const std::optional<std::string>& counterpart_;
  Counting counting_;
  std::vector<std::string> counted_;
  std::vector<Flow> results_;
  std::vector<Lineage> lineages_;
  std::optional<std::size_t> flowing_;  // The latest top-level stage.
  std::vector<Stage> stages_;
  bool casts_input_to_float_ = false;
  std::set<std::string> integers_cast_;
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

Trace trace(const Pipeline& pipeline, const std::optional<Flow>& x, const NamedFlows& named,
            const Options& options, const std::optional<std::string>& counterpart) {
  const Pipeline::Program& program = pipeline.program();
  if (x && !pipeline.uses("x")) {
    fail_showing(program.text, first_stage(program),
                 fmt::format("the pipeline ignores its input; {}", advice_on_ignored_input),
                 "given " + description_of(*x));
  }
  return Tracer(program, x, named, options, counterpart).run();
}

bool may_count(const Pipeline& pipeline) {
  return std::ranges::any_of(pipeline.program().steps, [](const Step& step) {
    const auto* call = std::get_if<Call>(&step.action);
    return call != nullptr &&
           (call->operation->may_count ||
            (call->operand_instead && call->operand_instead->operation->may_count));
  });
}

}  // namespace nxa::pipeline
