#include "pipeline/builder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "array/axes.hpp"
#include "base/text.hpp"
#include "ops/map.hpp"
#include "pipeline/constant.hpp"
#include "pipeline/hints.hpp"
#include "pipeline/terms.hpp"

namespace nxa::pipeline {
namespace {

/// The most numbers that all of a pipeline's operators on constants may compute.
constexpr std::int64_t most_numbers_computed = 1 << 21;

[[noreturn]] void fail_unknown(std::string_view what, std::string_view name, Place place,
                               std::vector<std::string_view> known) {
  std::string hint = hint_for(name, std::move(known));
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
  return binding_of(name) != nullptr || std::ranges::find(names_, name) != names_.end();
}

const Term* Builder::binding_of(std::string_view name) const {
  const auto is_it = [&](const auto& binding) { return binding.first == name; };
  const auto found = std::find_if(bindings_.rbegin(), bindings_.rend(), is_it);
  return found == bindings_.rend() ? nullptr : &found->second;
}

void Builder::bind(const Token& name, Term term) {
  if (name.text == "x") fail_at(name.place, "x is what flows into a stage; choose another name");
  const auto* list = term.as<Listed>();
  const auto is_word = [](const Term& item) { return item.as<Word>() != nullptr; };
  const bool is_text = list != nullptr ? std::ranges::all_of(list->items, is_word) : is_word(term);
  if (!is_text && term.as<ops::Literal>() == nullptr) term.value = array(term);
  bindings_.emplace_back(name.text, std::move(term));
}

Term Builder::term(const Token& token) {
  const Term* bound = token.type == Token::Type::name ? binding_of(token.text) : nullptr;
  if (bound == nullptr || bound->as<StepRef>() != nullptr) return term_of(token);
  if (const auto* literal = bound->as<ops::Literal>()) charge(token.place, literal->shape);
  return {token.place, bound->value};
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
  if (const Term* bound = binding_of(name)) return array(*bound);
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
  if (const auto* list = term.as<Listed>()) return stacked(term.place, list->items);
  fail_at(term.place, "expected an array or a number, but got {}",
          term.as<None>() != nullptr      ? "None"
          : term.as<Between>() != nullptr ? "a range"
                                          : "a string; only sel takes dates and other labels");
}

std::vector<StepRef> Builder::arrays(std::span<const Term> terms) {
  std::vector<StepRef> steps;
  steps.reserve(terms.size());
  for (const Term& term : terms) steps.push_back(array(term));
  return steps;
}

bool Builder::is_list(const Term& term) const {
  if (const auto* step = term.as<StepRef>()) return step->index == last_list_;
  if (term.as<Listed>() != nullptr) return true;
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

StepRef Builder::stacked(Place place, std::span<const Term> items) {
  const Call call{find_operation("stack"), {{place, arrays(items)}, {place, std::int64_t{0}}}};
  const StepRef step = add({place, call});
  last_list_ = step.index;
  return step;
}

Term Builder::list(Place place, std::span<const Term> items) {
  const auto is_text = [](const Term& item) {
    return item.as<Name>() != nullptr || item.as<Word>() != nullptr;
  };
  if (std::ranges::any_of(items, is_text)) return {place, Listed{{items.begin(), items.end()}}};

  ops::Literal list;
  for (const Term& item : items) {
    const auto* literal = item.as<ops::Literal>();
    if (literal == nullptr) return {place, stacked(place, items)};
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

Term Builder::subscripted(const Term& term, const Argument& subscripts,
                          const std::optional<ArrayIndex>& index) {
  Call call{find_operation(index ? "[mask]" : "[]"), {{term.place, array(term)}, subscripts}};
  if (index) {
    const Place place = index->array.place;
    const auto* number = std::get_if<std::int64_t>(&index->position);
    call.arguments.push_back({place, array(index->array)});
    call.arguments.push_back(number != nullptr ? Argument{place, Dims{*number}}
                                               : Argument{place, AxisList{index->position}});
  }
  return {term.place.through(subscripts.place), add({subscripts.place, call})};
}

Term Builder::member(const Term& of, Place place, Path path) {
  const auto* name = of.as<Name>();
  const bool is_input =
      name != nullptr && is_bound(name->text) && binding_of(name->text) == nullptr;
  const StepRef whole =
      is_input ? add({of.place, Load{std::string(name->text), /*is_whole=*/true}}) : array(of);
  return {of.place.through(place), add({place, Member{whole, std::move(path)}})};
}

Term Builder::gathered(Place place, std::vector<std::pair<std::string, StepRef>> members) {
  return {place, add({place, Gather{scope_.x, std::move(members)}})};
}

Term Builder::updated(const Term& group, Place place, Path path, const std::optional<Term>& value) {
  const Update update{{array(group), std::move(path)},
                      value ? std::optional(array(*value)) : std::nullopt};
  return {value ? place.through(value->place) : place, add({place, update})};
}

Term Builder::assigned(const Term& target, const Token& equals, const Term& value) {
  const auto* step = target.as<StepRef>();
  const auto* part = step != nullptr ? std::get_if<Call>(&steps_[step->index].action) : nullptr;
  if (part == nullptr || !part->operation->name.starts_with('[') || !scope_.x ||
      std::get<StepRef>(part->arguments[0].value).index != scope_.x->index) {
    fail_at(equals.place, "only x[...] and .name can be assigned to; write '==' to compare");
  }
  Call call{find_operation(fmt::format("{}=", part->operation->name)), part->arguments};
  call.arguments.push_back({value.place, array(value)});
  const Place place = target.place.through(value.place);
  return {place, add({place, std::move(call)})};
}

Term Builder::call(const Operation& operation, Place place, std::span<const Given> given) {
  return {place, add({place, bind_arguments(operation, place, given, *this)})};
}

}  // namespace nxa::pipeline
