#include "nxa/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "pipeline/lexer.hpp"
#include "pipeline/parser.hpp"
#include "pipeline/trace.hpp"

namespace nxa {
namespace pipeline {
namespace {

void check_name(const std::string& name) {
  if (!is_identifier(name)) {
    fail_showing(name, {0, name.size()},
                 "an array's name is letters, digits and '_', and starts with no digit");
  }
  if (name == "x" || tokenize(name).front().type != Token::Type::name) {
    fail("an array cannot be named '{}', which has a meaning in pipelines", name);
  }
}

}  // namespace
}  // namespace pipeline

Pipeline::Pipeline(std::string text, std::vector<std::string> names) {
  std::ranges::for_each(names, pipeline::check_name);
  std::ranges::sort(names);
  if (const auto repeated = std::ranges::adjacent_find(names); repeated != names.end()) {
    fail("two arrays are named '{}'", *repeated);
  }
  try {
    std::vector<pipeline::Step> steps = pipeline::parse(text, names);
    program_ = std::make_shared<const Program>(Program{std::move(text), std::move(steps)});
  } catch (const pipeline::PlacedError& error) {
    pipeline::fail_showing(text, error.place(), error.message());
  }
}

bool Pipeline::uses(std::string_view name) const {
  return std::ranges::any_of(program_->steps, [&](const pipeline::Step& step) {
    const auto* load = std::get_if<pipeline::Load>(&step.action);
    return load != nullptr && load->name == name;
  });
}

Expr Pipeline::apply(const std::optional<Expr>& x, const NamedArrays& named,
                     const Options& options) const {
  const pipeline::Flow result =
      pipeline::trace(*this, x, {named.begin(), named.end()}, options).last;
  if (result.group() != nullptr)
    fail("the pipeline gives a group, which only apply_to() can return");
  return result.array();
}

Value Pipeline::apply_to(const std::optional<Value>& x, const std::map<std::string, Value>& named,
                         const Options& options, const Choice& choice) const {
  pipeline::NamedFlows flows;
  for (const auto& [name, value] : named) flows.emplace(name, pipeline::Flow::of(value));
  std::optional<pipeline::Flow> input;
  if (x) input = pipeline::Flow::of(*x, choice);
  const pipeline::Trace trace = pipeline::trace(*this, input, flows, options);
  pipeline::refuse_cast_of_integers(trace.integers_cast, choice);
  return trace.last.settled();
}

void pipeline::refuse_cast_of_integers(const std::set<std::string>& arrays, const Choice& choice) {
  if (arrays.empty() || !choice.names.include.empty() || !choice.kinds.empty()) return;
  BriefList names;
  for (const std::string& name : arrays) names.add(fmt::format("'{}'", name));
  fail(
      "the cast would also turn the integers of {} into floats; give {} float to spare them, "
      "or {} '*' if that is meant",
      names.text(), Setting::kind, Setting::where);
}

}  // namespace nxa
