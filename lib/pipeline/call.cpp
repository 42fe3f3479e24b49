// Matching the arguments of a call to an operation's parameters.
#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "ops/state.hpp"
#include "ops/times.hpp"
#include "pipeline/builder.hpp"
#include "pipeline/terms.hpp"

namespace nxa::pipeline {
namespace {

using Bound = decltype(Argument::value);

bool takes_axes(ParamType type) { return type >= ParamType::axis && type <= ParamType::new_axes; }

bool is_time_word(const Term& term) {
  const auto* name = term.as<Name>();
  return term.as<Word>() != nullptr || (name != nullptr && ops::time_part_named(name->text));
}

class Binder {
 public:
  Binder(const Operation& operation, Place place, Builder& builder)
      : operation_(operation),
        params_(operation.params),
        place_(place),
        builder_(builder),
        call_{&operation, std::vector<Argument>(params_.size(), Argument{.place = place})},
        is_given_(params_.size()) {}

  Call bind(std::span<const Given> given) && {
    std::vector<Term> positional;
    bool after_names = false;
    for (const auto& [name, term] : given) {
      if (name) {
        bind_named(*name, term);
      } else if (after_names) {
        fail_at(term.place, "{}: an argument without a name cannot follow one with a name",
                operation_.name);
      } else {
        positional.push_back(term);
      }
      after_names = name.has_value();
    }
    if (const std::size_t main = first_of(Passing::main); main < params_.size()) {
      bind_with_main(positional, main);
    } else if (params_[0].type == ParamType::arrays) {
      bind_arrays(positional);
    } else {
      bind_in_turn(positional);
    }
    for (std::size_t i = 0; i < params_.size(); ++i) {
      if (!is_given_[i]) bind_default(i);
    }
    return std::move(call_);
  }

 private:
  [[nodiscard]] std::size_t first_of(Passing passing) const {
    return std::ranges::find(params_, passing, &Param::passing) - params_.begin();
  }

  [[nodiscard]] bool has_operand() const { return params_[0].type == ParamType::array; }

  [[nodiscard]] std::string usage() const { return usage_of(operation_).back(); }

  [[nodiscard]] std::string subject(std::string_view param) const {
    return fmt::format("{}: {}", operation_.name, param);
  }

  Bound value_of(const Param& param, const Term& term) {
    const bool takes_none = param.takes_none || (param.optional && param.fallback.empty());
    if (takes_none && term.as<None>() != nullptr) return {};
    const std::string what = subject(param.name);
    switch (param.type) {
      case ParamType::array: return builder_.array(term);
      case ParamType::grouping:
        if (is_time_word(term)) return std::string(word_from(term, what));
        if (number_of(term) != nullptr) return int64_from(term, what);
        return builder_.array(term);
      case ParamType::integer: return int64_from(term, what);
      case ParamType::integers: return integers_from(term, what);
      case ParamType::axis:
      case ParamType::new_axis:
        return has_words(term) ? Bound(AxisList{std::string(word_from(term, what))})
                               : Bound(int64_from(term, what));
      case ParamType::axes:
      case ParamType::new_axes:
        return has_words(term) ? Bound(axes_from(term, what)) : Bound(integers_from(term, what));
      case ParamType::pairs: return pairs_from(term, what);
      case ParamType::number: return real_from(term, what);
      case ParamType::numbers: return reals_from(term, what);
      case ParamType::flag: return flag_from(term, what);
      case ParamType::dtype:
        return at_place(term.place, [&] { return parse_dtype(word_from(term, what)); });
      case ParamType::words: return std::vector{std::string(word_from(term, what))};
      default: return std::string(word_from(term, what));
    }
  }

  void set(std::size_t i, Place place, Bound value) {
    if (is_given_[i]) fail_at(place, "{} is given twice", subject(params_[i].name));
    is_given_[i] = true;
    call_.arguments[i] = {place, std::move(value)};
  }

  void set(std::size_t i, const Term& term) { set(i, term.place, value_of(params_[i], term)); }

  void set_operand_to_x() { set(0, {place_, Name{"x"}}); }

  void bind_named(const Token& name, const Term& term) {
    std::vector<std::string_view> known;
    for (std::size_t i = has_operand() ? 1 : 0; i < params_.size(); ++i) {
      if (params_[i].type == ParamType::extents) return bind_extent(i, name, term);
      if (params_[i].type == ParamType::values) return bind_value(i, name, term);
      if (params_[i].type == ParamType::labels) return bind_labels(i, name, term);
      if (params_[i].name == name.text) return set(i, term);
      known.push_back(params_[i].name);
    }
    const std::string hint = suggestion(name.text, known);
    fail_at(name.place, "{}: unknown parameter '{}'{}", operation_.name, name.text,
            hint.empty() ? "; it is " + usage() : hint);
  }

  void bind_extent(std::size_t i, const Token& name, const Term& term) {
    if (!is_given_[i]) set(i, place_, Extents());
    auto& extents = std::get<Extents>(call_.arguments[i].value);
    if (!extents.emplace(name.text, int64_from(term, subject(name.text))).second) {
      fail_at(name.place, "{} is given twice", subject(name.text));
    }
  }

  void bind_value(std::size_t i, const Token& name, const Term& term) {
    if (!is_given_[i]) set(i, place_, Values());
    const auto [entry, is_new] =
        std::get<Values>(call_.arguments[i].value).try_emplace(std::string(name.text));
    if (!is_new) fail_at(name.place, "{} is given twice", subject(name.text));
    if (const auto* literal = term.as<ops::Literal>()) {
      entry->second = ops::weak(*literal);
    } else if (term.as<None>() == nullptr) {
      entry->second = std::string(word_from(term, subject(name.text)));
    }
  }

  void bind_labels(std::size_t i, const Token& name, const Term& term) {
    if (!is_given_[i]) set(i, place_, Labellings());
    const std::optional<Labelling> labels = labelling_from(term, subject(name.text));
    const auto given = labels ? Labellings::mapped_type(*labels) : builder_.array(term);
    if (!std::get<Labellings>(call_.arguments[i].value).emplace(name.text, given).second) {
      fail_at(name.place, "{} is given twice", subject(name.text));
    }
  }

  static bool names_operation(const Term& term) {
    return term.as<Name>() != nullptr && find_operation(term.as<Name>()->text) != nullptr;
  }

  /// An operation that needs no argument may be meant, where no axis has its name.
  void note_other_reading(const Term& first) {
    const auto* name = first.as<Name>();
    const Operation* other = name != nullptr ? find_operation(name->text) : nullptr;
    const auto is_needed = [](const Param& param) { return !param.optional; };
    if (other == nullptr || other->params[0].type != ParamType::array ||
        std::any_of(other->params.begin() + 1, other->params.end(), is_needed)) {
      return;
    }
    call_.operand_instead =
        std::make_shared<const Call>(bind_arguments(*other, first.place, {}, builder_));
  }

  /// Whether the first of these belongs to the main parameter, and is not the operand.
  [[nodiscard]] bool starts_with_constant(std::span<const Term> terms, std::size_t main) const {
    const auto* name = terms[0].as<Name>();
    const ParamType type = params_[main].type;
    if (const auto* list = terms[0].as<Listed>()) {
      const auto is_axis = [&](const Term& item) {
        return starts_with_constant({&item, 1}, main) && !names_operation(item);
      };
      return takes_axes(type) && std::ranges::all_of(list->items, is_axis);
    }
    if (name == nullptr) return terms[0].as<StepRef>() == nullptr;
    if (type == ParamType::words || (takes_axes(type) && !is_given_[main]))
      return !is_x(terms[0]) && !builder_.is_bound(name->text);
    if ((type != ParamType::dtype && type != ParamType::word) || is_x(terms[0])) return false;
    if (terms.size() == 1) return !is_given_[main];
    return type == ParamType::dtype && is_dtype(name->text) && !builder_.is_bound(name->text);
  }

  void bind_with_main(std::span<const Term> terms, std::size_t main) {
    if (has_operand() && !terms.empty() && !starts_with_constant(terms, main)) {
      set(0, terms[0]);
      call_.x_may_be_axis = takes_axes(params_[main].type) && !is_given_[main] && is_x(terms[0]) &&
                            std::ranges::all_of(terms, has_words);
      terms = terms.subspan(1);
    } else if (has_operand()) {
      set_operand_to_x();
      const bool is_new_name =
          params_[main].type == ParamType::new_axes && std::ranges::all_of(terms, has_words);
      if (takes_axes(params_[main].type) && !terms.empty() && !is_new_name)
        note_other_reading(terms[0]);
    }
    if (terms.empty()) return;
    if (terms.size() == 1) return set(main, terms[0]);
    const Param& param = params_[main];
    if (param.type == ParamType::words) {
      std::vector<std::string> words;
      for (const Term& term : terms) words.emplace_back(word_from(term, subject(param.name)));
      return set(main, terms.front().place.through(terms.back().place), words);
    }
    const bool takes_several = param.type == ParamType::axes || param.type == ParamType::new_axes;
    if (std::ranges::any_of(terms, has_words) &&
        (takes_several || (call_.operand_instead && terms.size() == 2))) {
      const Place place = terms.front().place.through(terms.back().place);
      return set(main, place,
                 axes_from({place, Listed{{terms.begin(), terms.end()}}}, subject(param.name)));
    }
    const auto is_integer = [](const Term& term) {
      return number_of(term) != nullptr && ops::kind_of(*number_of(term)) != Kind::boolean;
    };
    if (param.type == ParamType::pairs && std::ranges::all_of(terms, is_integer)) {
      fail_at(terms.front().place.through(terms.back().place),
              "{} takes a list of [before, after] pairs, as in [[1, 2]]", subject(param.name));
    }
    if ((param.type != ParamType::integers && !takes_several) ||
        !std::ranges::all_of(terms, is_integer)) {
      fail_extra(terms, param);
    }
    Dims integers;
    for (const Term& term : terms) integers.push_back(int64_from(term, subject(param.name)));
    set(main, terms.front().place.through(terms.back().place), integers);
  }

  [[noreturn]] void fail_extra(std::span<const Term> terms, const Param& main) const {
    const auto* first = terms[0].as<ops::Literal>();
    const bool takes_numbers = main.type == ParamType::integer ||
                               main.type == ParamType::integers ||
                               main.type == ParamType::numbers ||
                               main.type == ParamType::grouping || takes_axes(main.type);
    const bool meant_operand =
        has_operand() && first != nullptr && (!takes_numbers || !first->shape.empty());
    if (meant_operand) {
      fail_at(terms[0].place, "{0}: a constant here is its {1}; pipe it in: [1, 2] | {0}(...)",
              operation_.name, main.name);
    }
    fail_at(terms[1].place.through(terms.back().place),
            "{}: only {} goes by position, and the rest by name: {}", operation_.name, main.name,
            usage());
  }

  void bind_arrays(std::span<const Term> terms) {
    if (terms.size() == 1 && builder_.is_list(terms[0])) {
      fail_at(terms[0].place, "{}: its arrays stand without brackets; it is {}", operation_.name,
              usage());
    }
    if (terms.empty()) {
      fail_at(place_, "{}: its arrays are missing; it is {}", operation_.name, usage());
    }
    set(0, place_, builder_.arrays(terms));
  }

  /// As in Python, those by position fill the first parameters, and skip none that has a name.
  void bind_in_turn(std::span<const Term> terms) {
    const std::size_t positional = first_of(Passing::named);
    if (terms.size() > positional) {
      fail_at(terms[positional].place.through(terms.back().place),
              "{}: too many arguments; it is {}", operation_.name, usage());
    }
    std::size_t open = 0;
    while (open < positional && !is_given_[open]) ++open;
    // clip(x, 0) forgets a bound; it does not ask for x as one.
    const bool names_operand = positional > 2 && !terms.empty() && is_x(terms[0]);
    std::size_t next = 0;
    if (has_operand() && !operation_.needs_every_operand && terms.size() < open && !names_operand) {
      set_operand_to_x();
      ++next;
    }
    for (const Term& term : terms) set(next++, term);
  }

  void bind_default(std::size_t i) {
    const Param& param = params_[i];
    if (!param.optional) {
      fail_at(place_, "{} is missing; it is {}{}", subject(param.name), usage(),
              param.takes_none ? ", and None leaves it out" : "");
    }
    if (param.fallback.empty()) return;
    const std::vector<Token> tokens = tokenize(param.fallback);
    const Term term =
        tokens[0].is("-") ? builder_.prefix(tokens[0], term_of(tokens[1])) : term_of(tokens[0]);
    set(i, place_, value_of(param, term));
  }

  const Operation& operation_;
  std::span<const Param> params_;
  Place place_;
  Builder& builder_;
  Call call_;
  std::vector<bool> is_given_;
};

}  // namespace

Call bind_arguments(const Operation& operation, Place place, std::span<const Given> given,
                    Builder& builder) {
  return Binder(operation, place, builder).bind(given);
}

const Argument* Call::find(std::string_view param) const {
  const auto found = std::ranges::find(operation->params, param, &Param::name);
  return found == operation->params.end() ? nullptr : &arguments[found - operation->params.begin()];
}

}  // namespace nxa::pipeline
