// What the grammar's pieces mean: the parser hands them over, and they become steps.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pipeline/lexer.hpp"
#include "pipeline/program.hpp"

namespace nxa::pipeline {

/// A bare name: an array, a call or a word, as its use decides.
struct Name {
  std::string_view text;
};

/// A word that can be nothing else: a string, or `cuda:1`.
struct Word {
  std::string_view text;
};

struct None {};

struct Term;

/// A list that holds names or strings: of axes, labels or arrays, as its use decides.
struct Listed {
  std::vector<Term> items;
};

/// `low:high` as an argument. It has both, and None for one that is left out.
struct Between {
  std::vector<Term> ends;
};

/// A piece of the text, as far as it is understood.
struct Term {
  Place place;
  std::variant<StepRef, ops::Literal, Name, Word, None, Listed, Between> value;

  template <class Type>
  [[nodiscard]] const Type* as() const {
    return std::get_if<Type>(&value);
  }
};

/// The term of a number, a string, a name or `None`.
[[nodiscard]] Term term_of(const Token& token);

/// An argument as it is written.
struct Given {
  std::optional<Token> name;
  Term term;
};

/// Every member throws PlacedError.
class Builder {
 public:
  /// What `x` means in one stage.
  struct Scope {
    std::optional<StepRef> x;  ///< Nothing for the input, until it is used.
    bool used = false;
  };

  /// The subscript that is an array, and its place among the others or the name of its axis.
  struct ArrayIndex {
    Term array;
    AxisList::value_type position;
  };

  explicit Builder(std::span<const std::string> names) : names_(names) {}

  [[nodiscard]] Scope& scope() { return scope_; }

  [[nodiscard]] bool is_bound(std::string_view name) const;

  /// `term as name`. Names go again when forget_since() is given an earlier count.
  void bind(const Token& name, Term term);
  [[nodiscard]] std::size_t binding_count() const { return bindings_.size(); }
  void forget_since(std::size_t count) { bindings_.resize(count); }

  /// As term_of(), but a name that is bound to a constant gives that.
  [[nodiscard]] Term term(const Token& token);

  /// The step that gives the term as an array.
  StepRef array(const Term& term);

  std::vector<StepRef> arrays(std::span<const Term> terms);

  /// Whether the term is written in square brackets.
  [[nodiscard]] bool is_list(const Term& term) const;

  /// Ends the stage that `term` is.
  StepRef pipe(const Term& term, bool top_level);

  [[nodiscard]] Term list(Place place, std::span<const Term> items);
  [[nodiscard]] Term prefix(const Token& symbol, Term operand);
  [[nodiscard]] Term infix(const Token& symbol, const Term& left, const Term& right);
  [[nodiscard]] Term subscripted(const Term& term, const Argument& subscripts,
                                 const std::optional<ArrayIndex>& index);
  [[nodiscard]] Term member(const Term& of, Place place, Path path);
  [[nodiscard]] Term gathered(Place place, std::vector<std::pair<std::string, StepRef>> members);

  /// `.path = value` of `group`, or without a value its removal.
  [[nodiscard]] Term updated(const Term& group, Place place, Path path,
                             const std::optional<Term>& value);
  [[nodiscard]] Term call(const Operation& operation, Place place, std::span<const Given> given);

  /// `target = value`
  [[nodiscard]] Term assigned(const Term& target, const Token& equals, const Term& value);

  /// The operation that a call names.
  [[nodiscard]] const Operation& operation_named(std::string_view name, Place place) const;

  [[nodiscard]] std::vector<Step> finish() && { return std::move(steps_); }

 private:
  [[nodiscard]] const Term* binding_of(std::string_view name) const;
  StepRef stacked(Place place, std::span<const Term> items);
  StepRef add(Step step);
  StepRef resolve(std::string_view name, Place place);

  /// Counts the numbers of a constant that is about to be computed against the limit.
  void charge(Place place, const Dims& shape);

  std::span<const std::string> names_;
  std::vector<Step> steps_;
  Scope scope_;
  std::vector<std::pair<std::string_view, Term>> bindings_;
  std::optional<std::size_t> last_list_;  // The step of the latest list that holds arrays.
  std::int64_t numbers_computed_ = 0;
};

/// Matches what a call gives to the operation's parameters. `builder` makes the steps of its
/// arrays.
[[nodiscard]] Call bind_arguments(const Operation& operation, Place place,
                                  std::span<const Given> given, Builder& builder);

}  // namespace nxa::pipeline
