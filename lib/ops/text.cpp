#include "ops/text.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace ops {

const Text* text_in(const Expr& expr) {
  const MeaningPtr& meaning = meaning_of(expr);
  return meaning && meaning->text ? &*meaning->text : nullptr;
}

std::string_view type_name(const Expr& expr) {
  return is_text(expr) ? "text" : name_of(expr.dtype());
}

Expr plain_numbers(const Expr& expr) { return with_notes(expr, {}); }

std::vector<std::int64_t> read_string_numbers(const Expr& text, const Options& options) {
  check_string_count(text.size());
  return elements_of<std::int64_t>(evaluate(text, options));
}

void refuse_text(const Expr& operand) {
  if (!is_text(operand)) return;
  const std::string& name = meaning_of(operand)->name;
  fail("{} is text, which can be selected from and joined, but not computed with",
       name.empty() ? "the array" : fmt::format("'{}'", name));
}

std::optional<Text> joined_text(const std::optional<Text>& a, const std::optional<Text>& b) {
  if (a.has_value() != b.has_value()) fail("text and numbers cannot be joined");
  if (!a || !b) return std::nullopt;
  if (a->is_bytes != b->is_bytes) return Text();
  return Text{a->is_bytes, std::min(a->width, b->width) > 0 ? std::max(a->width, b->width) : 0};
}

std::string in_quotes(std::string_view string) {
  std::string escaped;
  for (const char c : string) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + printable(escaped) + '"';
}

bool is_characters(const Expr& expr) {
  const Text* text = text_in(expr);
  return text != nullptr && text->is_characters() && expr.rank() > 0;
}

bool labels_only(const Coordinate& coordinate, int axis) {
  return coordinate.axes == AxisMap{axis} ||
         (is_characters(coordinate.values) && coordinate.axes == AxisMap{axis, std::nullopt});
}

Expr spelled_out(const Expr& characters) {
  Dims shape = characters.shape();
  const Text text{.is_bytes = true, .width = shape.back()};
  shape.erase(shape.size() - 1);
  check_string_count(product(shape));
  const std::vector<std::int64_t> letters = read_string_numbers(characters);
  std::vector<std::int64_t> numbers(product(shape));
  auto letter = letters.begin();
  for (std::int64_t& number : numbers) {
    std::string string;
    for (std::int64_t k = 0; k < text.width; ++k) string += text.lexicon->at(*letter++);
    string.erase(string.find_last_not_of(' ') + 1);  // Fortran pads with those.
    number = text.lexicon->number_of(string);
  }
  return with_meaning(array_of(Dtype::int64, shape, numbers),
                      [&](Meaning& meaning) { meaning.text = text; });
}

std::optional<std::string> text_difference(const Expr& a, const Expr& b, const Options& options) {
  if (!is_text(a) || !is_text(b))
    return fmt::format("in their types, {} and {}", type_name(a), type_name(b));
  const std::vector<std::int64_t> of_a = read_string_numbers(a, options);
  const std::vector<std::int64_t> of_b = read_string_numbers(b, options);
  const auto [in_a, in_b] = std::ranges::mismatch(of_a, of_b);
  if (in_a == of_a.end()) return std::nullopt;
  const Lexicon& lexicon = *text_in(a)->lexicon;
  return fmt::format("at {}, which is {} in one and {} in the other",
                     unravel(in_a - of_a.begin(), a.shape()), in_quotes(lexicon.at(*in_a)),
                     in_quotes(lexicon.at(*in_b)));
}

}  // namespace ops

bool is_text(const Expr& values) { return ops::text_in(values) != nullptr; }

std::vector<std::string> strings_of(const Expr& text, const Options& options) {
  if (!is_text(text)) fail("strings_of: the array is {}, not text", text.dtype());
  const std::vector<std::int64_t> numbers = ops::read_string_numbers(text, options);
  std::vector<std::string> strings;
  strings.reserve(numbers.size());
  for (const std::int64_t number : numbers)
    strings.emplace_back(ops::text_in(text)->lexicon->at(number));
  return strings;
}

}  // namespace nxa
