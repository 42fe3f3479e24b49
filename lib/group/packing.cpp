#include "group/packing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "attributes/conventions.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "engine/graph.hpp"
#include "nxa/ops.hpp"
#include "ops/map.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

bool is_real(Dtype dtype) { return kind_of(dtype) != Kind::complex; }

/// The dtype as which the stored bits are meant.
Dtype meant_dtype(Dtype stored, const Attributes& attributes) {
  const std::string flag = lower_case(text_of(attributes, "_Unsigned"));
  if ((flag != "true" && flag != "false") || kind_of(stored) != Kind::integer) return stored;
  return *std::ranges::find_if(all_dtypes, [&](Dtype dtype) {
    return kind_of(dtype) == Kind::integer && is_signed(dtype) == (flag == "false") &&
           bits_of(dtype) == bits_of(stored);
  });
}

/// Files have text such as "none" there, which can mark no number.
bool says_nothing(const Attribute& attribute) {
  if (const std::optional<Array> numbers = numbers_in(attribute.value)) return numbers->size() == 0;
  const auto* text = std::get_if<std::string>(&attribute.value);
  return limits_values(attribute) ||
         (text != nullptr && text->find_first_of("0123456789") == text->npos);
}

bool masks(const Attribute& attribute) {
  return (marks_missing(attribute) || limits_values(attribute)) && !says_nothing(attribute);
}

bool is_applied(const Attribute& attribute, Dtype stored, const Attributes& all) {
  if (attribute.name == "_Unsigned") return meant_dtype(stored, all) != stored;
  if (marks_booleans(attribute)) return stored == Dtype::int8;
  if (kind_of(stored) == Kind::boolean) return scales_values(attribute);
  return scales_values(attribute) ||
         (masks(attribute) && (is_real(stored) || marks_missing(attribute)));
}

Dtype decoded_dtype(Dtype stored, const Attributes& attributes) {
  if (!is_real(stored)) return stored;
  const bool has_wide_scaling = std::ranges::any_of(attributes, [](const Attribute& attribute) {
    const std::optional<Array> numbers = numbers_in(attribute.value);
    return scales_values(attribute) && numbers && bits_of(numbers->dtype()) == 64;
  });
  const bool is_narrow = bits_of(stored) <= 16 || stored == Dtype::float32;
  return is_narrow && !has_wide_scaling ? Dtype::float32 : Dtype::float64;
}

Array required_numbers(const Attribute& attribute) {
  const std::optional<Array> numbers = numbers_in(attribute.value);
  if (!numbers) fail("its {} is {}, not a number", attribute.name, to_json(attribute.value));
  return *numbers;
}

std::optional<double> one_number(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = find_attribute(attributes, name);
  if (attribute == nullptr) return std::nullopt;
  const std::vector<double> numbers = as_doubles(required_numbers(*attribute));
  if (numbers.size() != 1) fail("its {} holds {} numbers, not one", name, numbers.size());
  return numbers[0];
}

/// Each of the numbers, with rank 0.
std::vector<Array> each_of(const Array& numbers) {
  std::vector<Array> each;
  const Array list = *numbers.view(Reshape{{numbers.size()}});
  each.reserve(list.size());
  for (std::int64_t i = 0; i < list.size(); ++i) {
    each.push_back(*list.view(Slice{{i}, {1}, {1}})->view(Reshape{}));
  }
  return each;
}

/// The element that a missing value names, as it is meant. Nothing if no element can equal it.
std::optional<Array> mark_of(const Array& number, Dtype stored, Dtype meant) {
  if (!is_real(stored)) return cast_noting_range(number, stored).numbers;
  const double value = as_doubles(number)[0];
  const bool is_whole = value == std::trunc(value);
  if (std::isnan(value) || (!is_whole && kind_of(stored) != Kind::floating)) return std::nullopt;
  // Under _Unsigned, writers spell the same bits as -1 or as 255.
  for (const Dtype dtype : {stored, meant}) {
    const auto [mark, lost_range] = cast_noting_range(number, dtype);
    if (!lost_range) return Array(meant, mark.layout(), mark.buffer());
  }
  return std::nullopt;
}

Expr constant_of(const Array& number) { return ops::computed("decode", graph::constant(number)); }

/// The different elements that mean "missing".
std::vector<Array> marks_in(const Attributes& attributes, Dtype stored, Dtype meant) {
  std::vector<Array> marks;
  for (const Attribute& attribute : attributes) {
    if (!marks_missing(attribute)) continue;
    for (const Array& number : each_of(required_numbers(attribute))) {
      const std::optional<Array> mark = mark_of(number, stored, meant);
      const auto is_same = [&](const Array& known) { return same_value(known, *mark); };
      if (mark && std::ranges::none_of(marks, is_same)) marks.push_back(*mark);
    }
  }
  return marks;
}

/// The conditions under which an element is missing.
class Mask {
 public:
  /// `meant` has the `stored` bits.
  Mask(Dtype stored, Expr meant, Expr scaled, const std::vector<Array>& marks,
       const Attributes& attributes)
      : stored_(stored),
        meant_(std::move(meant)),
        scaled_(std::move(scaled)),
        attributes_(attributes) {
    for (const Array& mark : marks) add(meant_ == constant_of(mark));
    add_limits();
  }

  [[nodiscard]] const std::optional<Expr>& missing() const { return missing_; }

 private:
  void add(const Expr& condition) {
    missing_ = missing_ ? logical_or(*missing_, condition) : condition;
  }

  /// `valid_range` overrules the other two.
  void add_limits() {
    std::vector<Array> range;
    if (const Attribute* both = find_attribute(attributes_, "valid_range")) {
      range = each_of(required_numbers(*both));
      if (range.size() != 2) fail("its valid_range holds {} numbers, not two", range.size());
    }
    const auto limit = [&](std::string_view name, std::size_t end) -> std::optional<Array> {
      if (!range.empty()) return as_meant(range[end]);
      if (!one_number(attributes_, name)) return std::nullopt;
      return as_meant(each_of(required_numbers(*find_attribute(attributes_, name)))[0]);
    };
    const std::optional<Array> low = limit("valid_min", 0);
    const std::optional<Array> high = limit("valid_max", 1);
    if (low && high && as_doubles(*low) > as_doubles(*high)) {
      fail("its valid range is empty, from {} to {}", to_json(*low), to_json(*high));
    }
    if (low) add(limited_by(*low) < constant_of(*low));
    if (high) add(limited_by(*high) > constant_of(*high));
  }

  /// A float32 of 0.1 is not above a limit that was written as the float64 0.1.
  [[nodiscard]] Array as_meant(const Array& limit) const {
    if (limit.dtype() == stored_) return {meant_.dtype(), limit.layout(), limit.buffer()};
    if (kind_of(stored_) != Kind::floating || is_for_scaled(limit)) return limit;
    const auto [rounded, lost_range] = cast_noting_range(limit, stored_);
    return lost_range ? limit : rounded;
  }

  [[nodiscard]] bool is_for_scaled(const Array& limit) const {
    return limits_scaled_values(limit.dtype(), stored_, attributes_);
  }

  [[nodiscard]] const Expr& limited_by(const Array& limit) const {
    return is_for_scaled(limit) ? scaled_ : meant_;
  }

  Dtype stored_;
  Expr meant_;
  Expr scaled_;
  const Attributes& attributes_;
  std::optional<Expr> missing_;
};

/// Whether float64 changes a 64-bit integer.
Expr is_rounded(const Expr& integers, const Expr& floats) {
  const double past_last = is_signed(integers.dtype()) ? 0x1p63 : 0x1p64;
  return logical_or(cast(floats, integers.dtype(), Overflow::saturate) != integers,
                    floats >= past_last);
}

Expr decode_by(const Expr& numbers, const Attributes& attributes) {
  const Dtype stored = numbers.dtype();
  if (std::ranges::all_of(attributes, marks_booleans)) return numbers != 0;

  const Dtype dtype = decoded_dtype(stored, attributes);
  const Expr meant = bitcast(numbers, meant_dtype(stored, attributes));
  const Expr widened = meant.dtype() == dtype ? meant : cast(meant, dtype);
  const std::optional<double> scale = one_number(attributes, "scale_factor");
  const std::optional<double> offset = one_number(attributes, "add_offset");
  std::vector<Array> marks = marks_in(attributes, stored, meant.dtype());
  Expr values = widened;
  if (kind_of(stored) == Kind::integer && bits_of(stored) < 64 && !marks.empty()) {
    // The usual packing takes one kernel. These integers widen exactly, and adding -0 is no change.
    values = ops::Map("decode", {widened, scale.value_or(1), offset.value_or(-0.0),
                                 constant_of(cast_noting_range(marks.back(), dtype).numbers)})
                 .apply(MapOp::decode);
    marks.pop_back();
  } else {
    if (scale) values = values * *scale;
    if (offset) values = values + *offset;
  }

  const std::optional<Expr> missing = Mask(stored, meant, values, marks, attributes).missing();
  if (kind_of(stored) == Kind::integer && bits_of(stored) == 64) {
    const Expr rounded = is_rounded(meant, widened);
    values = guarded(values, missing ? logical_and(rounded, !*missing) : rounded,
                     compose("decoding would round a stored {}, as float64 holds only those up to "
                             "2**53; {} gives the stored values",
                             meant.dtype(), Setting::raw));
  }
  return missing ? where(*missing, not_a_number, values) : values;
}

/// Under `_Unsigned`, NetCDF's would be a number in the midst of the others.
std::optional<Array> implied_fill(const Variable& stored) {
  const Attributes& attributes = stored.attributes();
  const Dtype dtype = stored.values().dtype();
  const bool may_be_missing =
      kind_of(dtype) == Kind::floating || std::ranges::any_of(attributes, scales_values);
  if (!ops::implied_of(stored).netcdf || !may_be_missing ||
      find_attribute(attributes, "_FillValue") != nullptr ||
      meant_dtype(dtype, attributes) != dtype) {
    return std::nullopt;
  }
  return netcdf_default_fill(dtype);
}

}  // namespace

Expr guarded(const Expr& values, const Expr& failed, Message failure) {
  const Expr never = ops::computed("decode", graph::guard(node_of(failed), std::move(failure)));
  return where(never, 0, values);
}

Expr decode(const Expr& numbers, const Packing& packing) try {
  return decode_by(bare(numbers), packing.attributes);
} catch (const Error& error) {
  // Its numbers can still be copied and moved.
  const Dtype dtype = decoded_dtype(numbers.dtype(), packing.attributes);
  return guarded(zeros(numbers.shape(), dtype), ones(numbers.shape(), Dtype::boolean),
                 compose("cannot decode the array: {}; {} gives its stored values", error.message(),
                         Setting::raw));
}

Variable decoded_by_attributes(const Variable& stored) {
  Packing packing{stored.values().dtype()};
  Attributes others;
  for (const Attribute& each : stored.attributes()) {
    const bool applies = packs(each) && is_applied(each, packing.dtype, stored.attributes());
    (applies ? packing.attributes : others).push_back(each);
  }
  if (const std::optional<Array> fill = implied_fill(stored)) {
    packing.attributes.push_back({"_FillValue", *fill});
    packing.fill_is_implied = true;
  }
  if (packing.attributes.empty()) return stored;

  const Expr values = ops::with_notes(decode(stored, packing), stored.values().state().notes);
  return ops::with_meaning(values, [&](ops::Meaning& meaning) {
    meaning.attributes = std::make_shared<const Attributes>(std::move(others));
    meaning.masked = std::ranges::any_of(packing.attributes, masks);
    meaning.packed = {std::make_shared<const Packing>(std::move(packing)), bare(stored)};
  });
}

Variable with_numbers(const Variable& variable, const Expr& numbers) {
  const ops::Notes& notes = variable.values().state().notes;
  if (variable.packing() == nullptr) return ops::with_notes(numbers, notes);
  return ops::with_meaning(ops::with_notes(decode(numbers, *variable.packing()), notes),
                           [&](ops::Meaning& meaning) { meaning.packed->numbers = bare(numbers); });
}

Expr numbers_of(const Variable& variable) {
  return variable.packing() != nullptr ? ops::meaning_of(variable)->packed->numbers
                                       : bare(variable);
}

Variable unpacked(const Variable& variable) {
  const Packing* packing = variable.packing();
  // A plain float of NetCDF, such as a coordinate, has nothing to unpack.
  if (packing == nullptr || (packing->fill_is_implied && packing->attributes.size() == 1))
    return variable;
  return ops::with_meaning(variable, [](ops::Meaning& meaning) { meaning.packed.reset(); });
}

}  // namespace nxa
