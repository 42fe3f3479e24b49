#include "pipeline/parser.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/names.hpp"
#include "pipeline/builder.hpp"
#include "pipeline/terms.hpp"

namespace nxa::pipeline {
namespace {

using Type = Token::Type;

/// From loosest to tightest.
enum class Level { any, or_, xor_, and_, not_, comparison, shift, sum, product, sign, power };

Level tighter(Level level) { return Level(static_cast<int>(level) + 1); }

std::optional<Level> infix_level(const Token& token) {
  if (token.type != Type::symbol) return std::nullopt;
  const std::string_view s = token.text;
  if (s == "or") return Level::or_;
  if (s == "xor") return Level::xor_;
  if (s == "and") return Level::and_;
  if (s == "==" || s == "!=" || s == "<" || s == "<=" || s == ">" || s == ">=") {
    return Level::comparison;
  }
  if (s == "<<" || s == ">>") return Level::shift;
  if (s == "+" || s == "-") return Level::sum;
  if (s == "*" || s == "/" || s == "//" || s == "%" || s == "@") return Level::product;
  if (s == "**") return Level::power;
  return std::nullopt;
}

bool ends_stage(const Token& token) {
  return token.type == Type::end || token.is("|") || token.is(",") || token.is(")") ||
         token.is("]") || token.is("}");
}

class Parser {
 public:
  Parser(std::string_view text, std::span<const std::string> names)
      : text_(text), tokens_(tokenize(text)), builder_(names) {}

  std::vector<Step> program() && {
    if (peek().type == Type::end) fail_at(peek().place, "the pipeline is empty; 'x' is the input");
    builder_.pipe(pipeline(true), true);
    if (peek().type != Type::end) fail_expected("an operator or '|'");
    return std::move(builder_).finish();
  }

 private:
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  const Token& take() { return tokens_[next_++]; }

  bool accept(std::string_view symbol) {
    if (!peek().is(symbol)) return false;
    ++next_;
    return true;
  }

  /// From `first` through the last token taken.
  [[nodiscard]] Place since(const Token& first) const {
    return first.place.through(tokens_[next_ - 1].place);
  }

  [[noreturn]] void fail_expected(std::string_view what) const {
    const Token& found = peek();
    if (found.type == Type::end) fail_at(found.place, "expected {}, but the pipeline ends", what);
    fail_at(found.place, "expected {}, but got '{}'", what, found.place.in(text_));
  }

  void close(const Token& open, std::string_view closer, std::string_view expected) {
    if (accept(closer)) return;
    if (peek().type == Type::end) fail_at(open.place, "this '{}' is not closed", open.text);
    fail_expected(expected);
  }

  /// Calls `item` for each of the items between the next token and `closer`.
  template <class Item>
  void items(std::string_view closer, Item item) {
    const Token& open = take();
    while (!peek().is(closer) && peek().type != Type::end) {
      item();
      if (!accept(",")) break;
    }
    close(open, closer, fmt::format("',' or '{}'", closer));
  }

  /// The last stage. One alone stays what it is, so a constant in parentheses is a constant.
  Term pipeline(bool top_level = false) {
    const std::size_t bindings = builder_.binding_count();
    Term term = stages(top_level);
    if (builder_.binding_count() > bindings && term.as<ops::Literal>() == nullptr)
      term.value = builder_.array(term);
    builder_.forget_since(bindings);
    return term;
  }

  Term stages(bool top_level) {
    const Token& first = peek();
    Term term = stage();
    if (!peek().is("|")) return term;
    StepRef flowing = builder_.pipe(term, top_level);
    const Builder::Scope enclosing = builder_.scope();
    while (accept("|")) {
      builder_.scope() = {.x = flowing};
      term = stage();
      term.value = builder_.array(term);
      if (!builder_.scope().used) {
        fail_at(term.place, "this stage ignores the array that flows into it; {}",
                advice_on_ignored_input);
      }
      if (peek().is("|")) flowing = builder_.pipe(term, top_level);
    }
    builder_.scope() = enclosing;
    if (!top_level) term.place = since(first);
    return term;
  }

  /// With the `P as name |` before it.
  Term stage() {
    Term term = assignment();
    while (peek().type == Type::name && peek().text == "as") {
      take();
      if (peek().type != Type::name) fail_expected("a name");
      const Token& name = take();
      builder_.bind(name, term);
      if (!accept("|")) fail_expected(fmt::format("'|' and a stage that uses {}", name.text));
      term = assignment();
    }
    return term;
  }

  Term assignment() {
    std::size_t parts = 0;
    while (peek(parts).type == Type::member) ++parts;
    if (parts > 0 && peek(parts).is("=")) {
      const Token& first = peek();
      Path target = path();
      const Place place = since(first);
      take();
      return builder_.updated({place, Name{"x"}}, place, std::move(target), expression(Level::any));
    }
    const bool starts_as_target = peek().text == "x" && peek(1).is("[");
    Term term = expression(Level::any);
    if (!peek().is("=")) return term;
    const Token& equals = take();
    if (!starts_as_target) fail_at(equals.place, "unexpected '='; write '==' to compare");
    return builder_.assigned(term, equals, expression(Level::any));
  }

  Path path() {
    Path parts;
    while (peek().type == Type::member) parts.emplace_back(take().text);
    if (peek().is("("))
      fail_at(tokens_[next_ - 1].place, "there are no methods; write x | sum(0), or sum(x, 0)");
    return parts;
  }

  /// An expression whose operators bind at least as tightly as `lowest`.
  Term expression(Level lowest) {
    Term left = operand(lowest);
    bool has_compared = false;
    for (auto level = infix_level(peek()); level && *level >= lowest; level = infix_level(peek())) {
      const Token& symbol = take();
      if (*level == Level::comparison && std::exchange(has_compared, true)) {
        fail_at(symbol.place, "comparisons do not chain; write a < b and b < c");
      }
      const Term right = *level == Level::power ? nested([&] { return expression(Level::sign); })
                                                : expression(tighter(*level));
      left = builder_.infix(symbol, left, right);
    }
    return left;
  }

  /// Every cycle of calls in the grammar passes through here.
  template <class Parse>
  Term nested(Parse parse) {
    if (++depth_ > max_nesting) {
      fail_at(peek().place, "the pipeline passes the limit of {} levels of nesting", max_nesting);
    }
    Term term = parse();
    --depth_;
    return term;
  }

  Term operand(Level lowest) {
    const bool is_sign = peek().is("-") || peek().is("+");
    if (is_sign || (peek().is("not") && lowest <= Level::not_ && !ends_stage(peek(1)))) {
      const Token& symbol = take();
      const Level level = is_sign ? Level::sign : Level::not_;
      return builder_.prefix(symbol, nested([&] { return expression(level); }));
    }
    Term term = primary();
    while (peek().is("[") || peek().type == Type::member) {
      term = peek().is("[") ? nested([&] { return subscripted(term); }) : member_of(term);
    }
    return term;
  }

  Term member_of(const Term& term) {
    const Token& first = peek();
    Path parts = path();
    return builder_.member(term, since(first), std::move(parts));
  }

  Term primary() {
    const Token& token = peek();
    if (token.is("(")) return nested([&] { return parenthesised(); });
    if (token.is("[")) return nested([&] { return list(); });
    if (token.is("{")) return nested([&] { return group(); });
    if (token.type == Type::member) return member_of({token.place, Name{"x"}});
    if (token.type == Type::name && token.text == "del" && peek(1).is("(")) return removal();
    const bool is_keyword = token.type == Type::symbol && is_identifier(token.text);
    if ((token.type == Type::name || is_keyword) && peek(1).is("(")) {
      return nested([&] { return call(); });
    }
    const bool is_bare_not = token.is("not") && ends_stage(peek(1));
    if (token.type == Type::end || (token.type == Type::symbol && !is_bare_not)) {
      fail_expected("an array, a number or an operation");
    }
    return builder_.term(take());
  }

  Term parenthesised() {
    const Token& open = take();
    Term term = pipeline();
    if (peek().is(",")) fail_at(peek().place, "unexpected ','; a list stands in square brackets");
    close(open, ")", "an operator or ')'");
    term.place = since(open);
    return term;
  }

  Term list() {
    const Token& open = peek();
    std::vector<Term> terms;
    items("]", [&] { terms.push_back(pipeline()); });
    return builder_.list(since(open), terms);
  }

  /// Any word serves, even one that has a meaning elsewhere.
  [[nodiscard]] bool is_key(std::size_t ahead = 0) const {
    return peek(ahead).type == Type::string || is_identifier(peek(ahead).text);
  }

  Term group() {
    const Token& open = peek();
    std::vector<std::pair<std::string, StepRef>> members;
    std::set<std::string> keys;
    items("}", [&] {
      if (!is_key() || peek().type == Type::member) fail_expected("a name, as in {wind: x}");
      const Token& key = take();
      const std::string name = clean_name(key.text);
      if (name.empty()) fail_at(key.place, "a member needs a name");
      if (!keys.insert(name).second) fail_at(key.place, "'{}' is there twice", name);
      members.emplace_back(name, builder_.array(accept(":") ? pipeline() : namesake(key)));
    });
    if (members.empty()) fail_at(since(open), "the group is empty");
    return builder_.gathered(since(open), std::move(members));
  }

  /// What a key without a value stands for.
  Term namesake(const Token& key) {
    if (key.type == Type::name && builder_.is_bound(key.text)) return builder_.term(key);
    return builder_.member({key.place, Name{"x"}}, key.place, {std::string(key.text)});
  }

  Term removal() {
    const Token& name = take();
    Term term{name.place, Name{"x"}};
    items(")", [&] {
      const Token& first = peek();
      if (first.type != Type::member) fail_expected("a member, as in del(.a, .b)");
      Path target = path();
      term = builder_.updated(term, since(first), std::move(target), std::nullopt);
    });
    term.place = since(name);
    return term;
  }

  Term call() {
    const Token& name = take();
    const Operation& operation = builder_.operation_named(name.text, name.place);
    std::vector<Given> given;
    items(")", [&] { given.push_back(argument()); });
    return builder_.call(operation, since(name), given);
  }

  Given argument() {
    std::optional<Token> name;
    if (starts_with_name()) {
      name = take();
      take();
    }
    const Token& first = peek();
    if (first.type == Type::name && !builder_.is_bound(first.text) && peek(1).is(":") &&
        peek(2).type == Type::number) {
      const Place word = first.place.through(peek(2).place);
      next_ += 3;
      return {name, {word, Word{word.in(text_)}}};
    }
    const Term absent{first.place, None{}};
    const Term low = name && first.is(":") ? absent : pipeline();
    if (!name || !accept(":")) return {name, low};
    const Term high = bound().value_or(absent);
    if (peek().is(":"))
      fail_at(peek().place, "a range of labels has no step; follow it with x[{}=::2]", name->text);
    return {name, {since(first), Between{{low, high}}}};
  }

  [[nodiscard]] bool starts_with_name() const {
    const bool is_word = peek().type == Type::name || peek().type == Type::string;
    return (is_word || peek().text == "nan") && peek(1).is("=");
  }

  Term subscripted(const Term& term) {
    const Token& open = peek();
    if (peek(1).is("]")) fail_at(peek(1).place, "the subscript is empty; [...] takes everything");
    std::vector<Subscript> subscripts;
    NamedSubscripts named;
    std::optional<Builder::ArrayIndex> array;
    // An array leaves its axis whole for now.
    const auto next = [&](AxisList::value_type position) -> Subscript {
      auto item = subscript();
      const auto* indices = std::get_if<Term>(&item);
      if (indices == nullptr) return std::get<Subscript>(item);
      if (array) {
        fail_at(indices->place,
                "subscript: only one may be an array; write x[a][:, b] for their rows and columns, "
                "or use gather");
      }
      array = {*indices, std::move(position)};
      return Range{};
    };
    items("]", [&] {
      if (!starts_with_name()) return subscripts.push_back(next(std::ssize(subscripts)));
      const Token& name = take();
      take();
      if (!named.emplace(name.text, next(std::string(name.text))).second)
        fail_at(name.place, "'{}' is there twice", name.text);
    });
    if (named.empty())
      return builder_.subscripted(term, {since(open), std::move(subscripts)}, array);
    if (!subscripts.empty()) fail_at(since(open), "subscript: name all of the axes, or none");
    return builder_.subscripted(term, {since(open), std::move(named)}, array);
  }

  /// A term is an array or a list.
  std::variant<Subscript, Term> subscript() {
    if (accept("...")) return Ellipsis{};
    const std::optional<Term> start = bound();
    if (start && peek().is("|"))
      fail_at(peek().place, "write 'or' to join conditions, or put a pipeline in parentheses here");
    if (!accept(":")) {
      if (!start) fail_expected("an index, a range, an array, '...' or None");
      if (start->as<None>() != nullptr) return NewAxis{};
      if (number_of(*start) == nullptr && start->as<Word>() == nullptr) return *start;
      const ops::Integer index = integer_from(*start, "subscript: an index");
      if (!ops::range_of(Dtype::int64).holds(index)) {
        fail_at(start->place, "subscript: no axis has an index {}", index);
      }
      return static_cast<std::int64_t>(index);
    }
    Range range{.start = value_of(start), .stop = value_of(bound())};
    if (accept(":")) range.step = value_of(bound()).value_or(1);
    return range;
  }

  /// One of the three parts of a range, each of which may be left out.
  std::optional<Term> bound() {
    if (peek().is(":") || ends_stage(peek())) return std::nullopt;
    return expression(Level::any);
  }

  /// Python takes bounds of any size, and all that are past every axis mean the same.
  static std::optional<std::int64_t> value_of(const std::optional<Term>& bound) {
    if (!bound || bound->as<None>() != nullptr) return std::nullopt;
    const ops::Integer value = integer_from(*bound, "subscript: each part of a range");
    const ops::IntegerRange range = ops::range_of(Dtype::int64);
    return static_cast<std::int64_t>(std::clamp(value, range.lo, range.hi));
  }

  std::string_view text_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
  Builder builder_;
};

}  // namespace

std::vector<Step> parse(std::string_view text, std::span<const std::string> names) {
  if (text.size() > max_text_bytes) {
    fail_at({max_text_bytes, text.size()}, "the pipeline has {} bytes, above the limit of {}",
            text.size(), max_text_bytes);
  }
  return Parser(text, names).program();
}

}  // namespace nxa::pipeline
