#include "pipeline/builder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "array/axes.hpp"
#include "base/text.hpp"
#include "ops/map.hpp"
#include "pipeline/constant.hpp"

namespace nxa::pipeline {
namespace {

/// The most numbers that all of a pipeline's operators on constants may compute.
constexpr std::int64_t most_numbers_computed = 1 << 21;

/// What NumPy and PyTorch call an operation, where spelling alone would not lead to it.
struct Synonym {
  std::string_view theirs;
  std::string_view ours;
};

constexpr std::array synonyms{
    Synonym{"T", "transpose"},
    Synonym{"absolute", "abs"},
    Synonym{"arctan2", "atan2"},
    Synonym{"astype", "cast"},
    Synonym{"average", "mean"},
    Synonym{"broadcast_to", "broadcast"},
    Synonym{"clamp", "clip"},
    Synonym{"col2im", "fold"},
    Synonym{"concat", "cat"},
    Synonym{"concatenate", "cat"},
    Synonym{"divide", "div"},
    Synonym{"dot", "matmul"},
    Synonym{"expand_dims", "unsqueeze"},
    Synonym{"im2col", "unfold"},
    Synonym{"index_select", "take"},
    Synonym{"ln", "log"},
    Synonym{"multiply", "mul"},
    Synonym{"power", "pow"},
    Synonym{"put_along_axis", "scatter"},
    Synonym{"rand", "uniform"},
    Synonym{"randn", "normal"},
    Synonym{"ravel", "flatten"},
    Synonym{"reciprocal", "recip"},
    Synonym{"subtract", "sub"},
    Synonym{"take_along_axis", "gather"},
};

[[noreturn]] void fail_unknown(std::string_view what, std::string_view name, Place place,
                               std::vector<std::string_view> known) {
  for (const Operation& operation : all_operations()) {
    if (is_identifier(operation.name)) known.push_back(operation.name);
  }
  // Any one letter is a near miss of any other.
  std::string hint = name.size() > 1 || name == "X" ? suggestion(name, known) : "";
  for (const auto& [theirs, ours] : synonyms) {
    if (name == theirs) hint = fmt::format("; did you mean '{}'?", ours);
  }
  if (name.starts_with("nan") && find_operation(name.substr(3)) != nullptr) {
    hint = fmt::format("; did you mean {}(skipna=true)?", name.substr(3));
  }
  if (is_dtype(name)) hint = fmt::format("; did you mean cast({})?", name);
  if (hint.empty() && what == "name") {
    fail_at(place, "unknown name '{0}'; the input is x, and {1} {0}=FILE binds another", name,
            Setting::named_array);
  }
  if (hint.empty()) hint = "; 'nxa help operations' lists them";
  fail_at(place, "unknown {} '{}'{}", what, name, hint);
}

}  // namespace

Term term_of(const Token& token) {
  if (token.type == Token::Type::number) return {token.place, ops::Literal{{}, {token.number}}};
  if (token.type == Token::Type::string) return {token.place, Word{token.text}};
  if (token.type == Token::Type::none) return {token.place, None{}};
  return {token.place, Name{token.text}};
}

bool Builder::is_bound(std::string_view name) const {
  return std::ranges::find(names_, name) != names_.end();
}

StepRef Builder::add(Step step) {
  steps_.push_back(std::move(step));
  return {steps_.size() - 1};
}

StepRef Builder::resolve(std::string_view name, Place place) {
  if (name == "x") {
    if (!scope_.x) scope_.x = add({place, Load{"x"}});
    scope_.used = true;
    return *scope_.x;
  }
  if (is_bound(name)) return add({place, Load{std::string(name)}});
  if (const Operation* operation = find_operation(name)) return array(call(*operation, place, {}));
  std::vector<std::string_view> known(names_.begin(), names_.end());
  known.insert(known.end(), {"x", "true", "false", "nan", "inf", "pi", "None"});
  fail_unknown("name", name, place, std::move(known));
}

const Operation& Builder::operation_named(std::string_view name, Place place) const {
  if (const Operation* operation = find_operation(name)) return *operation;
  if (name == "x" || is_bound(name)) {
    fail_at(place, "'{0}' is an array, not an operation; subscript it as {0}[...]", name);
  }
  fail_unknown("operation", name, place, {});
}

StepRef Builder::array(const Term& term) {
  if (const auto* step = term.as<StepRef>()) return *step;
  if (const auto* literal = term.as<ops::Literal>()) return add({term.place, ops::weak(*literal)});
  if (const auto* name = term.as<Name>()) return resolve(name->text, term.place);
  fail_at(term.place, "expected an array or a number, but got {}",
          term.as<None>() != nullptr ? "None" : "a string");
}

std::vector<StepRef> Builder::arrays(std::span<const Term> terms) {
  std::vector<StepRef> steps;
  steps.reserve(terms.size());
  for (const Term& term : terms) steps.push_back(array(term));
  return steps;
}

bool Builder::is_list(const Term& term) const {
  if (const auto* step = term.as<StepRef>()) return step->index == last_list_;
  return term.as<ops::Literal>() != nullptr && !term.as<ops::Literal>()->shape.empty();
}

StepRef Builder::pipe(const Term& term, bool top_level) {
  return add({term.place, Pipe{array(term), top_level}});
}

void Builder::charge(Place place, const Dims& shape) {
  numbers_computed_ += product(shape);
  if (numbers_computed_ > most_numbers_computed) {
    fail_at(place, "the constants pass the limit of {} computed numbers; pipe one in as an array",
            most_numbers_computed);
  }
}

Term Builder::list(Place place, std::span<const Term> items) {
  ops::Literal list;
  for (const Term& item : items) {
    const auto* literal = item.as<ops::Literal>();
    if (literal == nullptr) {
      const Call call{find_operation("stack"), {{place, arrays(items)}, {place, std::int64_t{0}}}};
      const StepRef stacked = add({place, call});
      last_list_ = stacked.index;
      return {place, stacked};
    }
    if (&item == items.data()) list.shape = literal->shape;
    if (literal->shape != list.shape) {
      fail_at(item.place, "this list is ragged: its first item has shape {}, and this one {}",
              list.shape, literal->shape);
    }
    list.numbers.insert(list.numbers.end(), literal->numbers.begin(), literal->numbers.end());
  }
  list.shape.insert(0, std::ssize(items));
  at_place(place, [&] { check_shape(list.shape); });
  return {place, std::move(list)};
}

Term Builder::prefix(const Token& symbol, Term operand) {
  const Place place = symbol.place.through(operand.place);
  if (auto* literal = std::get_if<ops::Literal>(&operand.value)) {
    charge(place, literal->shape);
    return {place, at_place(symbol.place, [&] { return fold(symbol.text, std::move(*literal)); })};
  }
  const std::string_view name = symbol.is("-") ? "neg" : symbol.is("+") ? "+a" : symbol.text;
  return {place,
          add({symbol.place, Call{find_operation(name), {{operand.place, array(operand)}}}})};
}

Term Builder::infix(const Token& symbol, const Term& left, const Term& right) {
  const Operation* operation = find_operation(symbol.text);
  const Place place = left.place.through(right.place);
  const auto* a = left.as<ops::Literal>();
  const auto* b = right.as<ops::Literal>();
  if (a != nullptr && b != nullptr && !symbol.is("@")) {
    return at_place(symbol.place, [&] {
      charge(place, ops::common_shape(symbol.text, a->shape, b->shape));
      return Term{place, fold(symbol.text, *a, *b)};
    });
  }
  const Call call{operation, {{left.place, array(left)}, {right.place, array(right)}}};
  return {place, add({symbol.place, call})};
}

Term Builder::subscripted(const Term& term, Place place, std::vector<Subscript> subscripts) {
  const Call call{find_operation("[]"),
                  {{term.place, array(term)}, {place, std::move(subscripts)}}};
  return {term.place.through(place), add({place, call})};
}

Term Builder::assigned(const Term& target, const Token& equals, const Term& value) {
  const auto* step = target.as<StepRef>();
  const auto* part = step != nullptr ? std::get_if<Call>(&steps_[step->index].action) : nullptr;
  if (part == nullptr || part->operation != find_operation("[]") || !scope_.x ||
      std::get<StepRef>(part->arguments[0].value).index != scope_.x->index) {
    fail_at(equals.place, "only x[...] can be assigned to; write '==' to compare");
  }
  Call call{find_operation("[]="), part->arguments};
  call.arguments.push_back({value.place, array(value)});
  const Place place = target.place.through(value.place);
  return {place, add({place, std::move(call)})};
}

Term Builder::call(const Operation& operation, Place place, std::span<const Given> given) {
  return {place, add({place, bind_arguments(operation, place, given, *this)})};
}

}  // namespace nxa::pipeline
