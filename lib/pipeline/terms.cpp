#include "pipeline/terms.hpp"

#include <algorithm>
#include <array>

#include "ops/state.hpp"

namespace nxa::pipeline {
namespace {

/// What `term` is, for an error that says that it should be something else.
std::string_view description_of(const Term& term) {
  if (const auto* literal = term.as<ops::Literal>()) {
    if (!literal->shape.empty()) return literal->shape.size() == 1 ? "a list" : "a nested list";
    constexpr std::array kinds{"a boolean", "an integer", "a float", "a complex number"};
    return kinds[static_cast<int>(literal->kind())];
  }
  if (term.as<Word>() != nullptr) return "a string";
  if (term.as<None>() != nullptr) return "None";
  if (term.as<Listed>() != nullptr) return "a list";
  if (term.as<Between>() != nullptr) return "a range";
  return term.as<Name>() != nullptr && !is_x(term) ? "a name" : "an array";
}

[[noreturn]] void fail_type(const Term& term, std::string_view what, std::string_view wanted) {
  fail_at(term.place, "{} must be {}, not {}", what, wanted, description_of(term));
}

Label label_from(const Term& term, std::string_view what) {
  if (const auto* word = term.as<Word>()) return std::string(word->text);
  const ops::Number* number = number_of(term);
  if (number == nullptr || ops::kind_of(*number) == Kind::complex)
    fail_type(term, what, "a number, or a date in quotes");
  if (ops::kind_of(*number) == Kind::floating) return ops::real_of(*number);
  const ops::Integer whole = ops::integer_of(*number);
  return ops::range_of(Dtype::int64).holds(whole) ? Label(std::int64_t(whole))
                                                  : Label(double(whole));
}

}  // namespace

bool is_x(const Term& term) { return term.as<Name>() != nullptr && term.as<Name>()->text == "x"; }

const ops::Number* number_of(const Term& term) {
  const auto* literal = term.as<ops::Literal>();
  return literal != nullptr && literal->shape.empty() ? literal->numbers.data() : nullptr;
}

std::int64_t int64_from(const Term& term, std::string_view what) {
  const ops::Integer value = integer_from(term, what);
  if (!ops::range_of(Dtype::int64).holds(value)) {
    fail_at(term.place, "{} is {}, which does not fit int64", what, value);
  }
  return static_cast<std::int64_t>(value);
}

Dims integers_from(const Term& term, std::string_view what) {
  const auto* literal = term.as<ops::Literal>();
  if (literal == nullptr || literal->shape.size() > 1) {
    fail_type(term, what, "a constant integer or a list of them");
  }
  Dims integers;
  for (const ops::Number& number : literal->numbers) {
    integers.push_back(int64_from({term.place, ops::Literal{{}, {number}}}, what));
  }
  return integers;
}

Dims pairs_from(const Term& term, std::string_view what) {
  const auto* literal = term.as<ops::Literal>();
  if (literal == nullptr) fail_type(term, what, "a constant");
  const Dims& extents = literal->shape;
  if (!extents.empty() && extents[0] > 0 && (extents.size() != 2 || extents[1] != 2)) {
    fail_at(term.place, "{} must be one number, or a list of [before, after] pairs, as in [[1, 2]]",
            what);
  }
  return integers_from({term.place, ops::Literal{{std::ssize(literal->numbers)}, literal->numbers}},
                       what);
}

Expr real_from(const Term& term, std::string_view what) {
  const ops::Number* number = number_of(term);
  if (number == nullptr || ops::kind_of(*number) == Kind::complex) {
    fail_type(term, what, "a constant real number");
  }
  return ops::weak(*term.as<ops::Literal>());
}

Expr reals_from(const Term& term, std::string_view what) {
  const auto* literal = term.as<ops::Literal>();
  if (literal == nullptr || literal->shape.size() > 1 || literal->kind() == Kind::complex) {
    fail_type(term, what, "a constant real number or a list of them");
  }
  return ops::weak(*literal);
}

bool flag_from(const Term& term, std::string_view what) {
  const ops::Number* number = number_of(term);
  if (number == nullptr || ops::kind_of(*number) != Kind::boolean) {
    fail_type(term, what, "true or false");
  }
  return std::get<bool>(*number);
}

std::string_view word_from(const Term& term, std::string_view what) {
  if (const auto* word = term.as<Word>()) return word->text;
  if (const auto* name = term.as<Name>()) return name->text;
  fail_type(term, what, "a word");
}

bool is_dtype(std::string_view name) {
  try {
    (void)parse_dtype(name);
    return true;
  } catch (const Error&) {
    return false;
  }
}

ops::Integer integer_from(const Term& term, std::string_view what) {
  const ops::Number* number = number_of(term);
  if (number == nullptr) fail_type(term, what, "a constant integer");
  if (ops::kind_of(*number) != Kind::integer) fail_type(term, what, "an integer");
  return ops::integer_of(*number);
}

bool has_words(const Term& term) {
  return term.as<Name>() != nullptr || term.as<Word>() != nullptr || term.as<Listed>() != nullptr;
}

AxisList axes_from(const Term& term, std::string_view what) {
  AxisList axes;
  const auto* list = term.as<Listed>();
  for (const Term& item : list != nullptr ? std::span(list->items) : std::span(&term, 1)) {
    if (has_words(item)) {
      axes.emplace_back(std::string(word_from(item, what)));
    } else {
      for (const std::int64_t axis : integers_from(item, what)) axes.emplace_back(axis);
    }
  }
  return axes;
}

std::optional<Labelling> labelling_from(const Term& term, std::string_view what) {
  if (term.as<StepRef>() != nullptr || term.as<Name>() != nullptr) return std::nullopt;
  if (const auto* range = term.as<Between>()) {
    const auto end = [&](const Term& each) {
      return each.as<None>() != nullptr ? std::nullopt : std::optional(label_from(each, what));
    };
    return LabelRange{end(range->ends[0]), end(range->ends[1])};
  }
  std::vector<Label> labels;
  if (const auto* list = term.as<Listed>()) {
    for (const Term& item : list->items) labels.push_back(label_from(item, what));
    return labels;
  }
  const auto* literal = term.as<ops::Literal>();
  if (literal == nullptr || literal->shape.empty()) return label_from(term, what);
  if (literal->shape.size() > 1) return std::nullopt;
  for (const ops::Number& number : literal->numbers)
    labels.push_back(label_from({term.place, ops::Literal{{}, {number}}}, what));
  return labels;
}

}  // namespace nxa::pipeline
