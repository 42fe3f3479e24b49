#include "group/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "attributes/conventions.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "group/packing.hpp"
#include "nxa/ops.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

struct Stored {
  Expr numbers;
  Attributes attributes;
};

/// Another attribute that does not fit marks no element, and may stay as it is.
void match_or_fail(Attribute& attribute, Dtype dtype, const Attributes& all) {
  Attribute matched = attribute;
  if (match_dtype(matched, dtype, all)) {
    attribute = std::move(matched);
  } else if (attribute.name == "_FillValue") {
    fail("{} cannot hold its _FillValue of {}; set another with {}", dtype,
         to_json(attribute.value), Setting::attributes);
  }
}

/// Stores the missing values as the `_FillValue` that the variable has been given.
Expr filled(const Stored& stored, const Expr& missing, Attribute fill) {
  match_or_fail(fill, stored.numbers.dtype(), stored.attributes);
  const Array& number = std::get<Array>(fill.value);
  if (number.size() != 1) fail("its _FillValue holds {} numbers, not one", number.size());
  const Expr mark = ops::computed("encode", graph::constant(*number.view(Reshape{})));
  return where(missing, mark, stored.numbers);
}

Stored with_packing(const Variable& variable, const EncodingTerms& terms) {
  Stored stored{numbers_of(variable), variable.attributes()};
  const Packing* packing = variable.packing();
  const Attribute* own_fill = find_attribute(variable.attributes(), "_FillValue");

  for (const Attribute& attribute : packing != nullptr ? packing->attributes : Attributes()) {
    const bool goes_without_saying =
        attribute.name == "_FillValue" && packing->fill_is_implied && terms.has_default_fill;
    if (goes_without_saying || (own_fill != nullptr && marks_missing(attribute))) continue;
    if (find_attribute(stored.attributes, attribute.name) == nullptr)
      stored.attributes.push_back(attribute);
  }

  for (std::size_t own = 0; own < variable.attributes().size() && !terms.is_as_read; ++own) {
    match_or_fail(stored.attributes[own], stored.numbers.dtype(), stored.attributes);
  }

  const bool may_mark = ops::is_masked(variable) && (own_fill != nullptr || packing == nullptr);
  const std::optional<Expr> missing = may_mark ? ops::missing_of(variable) : std::nullopt;
  if (missing && own_fill != nullptr) {
    stored.numbers = filled(stored, *missing, *own_fill);
  } else if (missing && packing == nullptr && kind_of(stored.numbers.dtype()) >= Kind::floating) {
    const Array nan =
        array_of(Dtype::float64, {}, std::vector{std::numeric_limits<double>::quiet_NaN()});
    const auto [fill, is_lost] = cast_noting_range(nan, stored.numbers.dtype());
    if (!is_lost) stored.attributes.push_back({"_FillValue", fill});
  } else if (missing && ops::meaning_of(variable)->missing &&
             kind_of(stored.numbers.dtype()) == Kind::integer &&
             bits_of(stored.numbers.dtype()) >= 32) {
    // Such as a count of hot days, which is no 0 where there are no days. NaT marks itself.
    stored.attributes.push_back({"_FillValue", *netcdf_default_fill(stored.numbers.dtype())});
    stored.numbers = filled(stored, *missing, stored.attributes.back());
  }
  return stored;
}

void widen_for_netcdf(Stored& stored) {
  const Dtype dtype = stored.numbers.dtype();
  const std::optional<Dtype> wide = netcdf_dtype_for(dtype);
  if (!wide) fail("NetCDF has no {}; write real(x) and imag(x), or a .h5 file", dtype);
  if (*wide == dtype) return;
  stored.numbers = cast(stored.numbers, *wide);
  for (Attribute& attribute : stored.attributes) match_or_fail(attribute, *wide, stored.attributes);
  if (dtype == Dtype::boolean) set_attribute(stored.attributes, {"dtype", "bool"});
}

/// Packed integers that come from elsewhere may use the code that NetCDF takes for missing.
void guard_default_fill(Stored& stored) {
  const Dtype dtype = stored.numbers.dtype();
  const std::optional<Array> fill = netcdf_default_fill(dtype);
  if (!fill || kind_of(dtype) != Kind::integer ||
      std::ranges::none_of(stored.attributes, scales_values) ||
      find_attribute(stored.attributes, "_FillValue") != nullptr ||
      find_attribute(stored.attributes, "_Unsigned") != nullptr) {
    return;
  }
  stored.numbers =
      guarded(stored.numbers, stored.numbers == ops::computed("encode", graph::constant(*fill)),
              compose("it stores {}, which NetCDF takes for missing; give {}, or set an unused "
                      "_FillValue with {}",
                      to_json(*fill), Setting::unpack, Setting::attributes));
}

}  // namespace

Variable encoded(const Variable& variable, const EncodingTerms& terms) {
  if (is_text(variable)) return variable;
  if (variable.packing() == nullptr && !ops::is_masked(variable) && !terms.has_netcdf_dtypes &&
      std::ranges::none_of(variable.attributes(), packs)) {
    return variable;
  }

  Stored stored = with_packing(variable, terms);
  if (terms.has_netcdf_dtypes) {
    widen_for_netcdf(stored);
    const Packing* packing = variable.packing();
    const bool had_that_rule =
        packing != nullptr ? packing->fill_is_implied : ops::implied_of(variable).netcdf;
    if (!had_that_rule) guard_default_fill(stored);
  }
  return ops::with_meaning(
      ops::with_notes(stored.numbers, variable.values().state().notes), [&](ops::Meaning& meaning) {
        meaning.attributes = std::make_shared<const Attributes>(std::move(stored.attributes));
        meaning.packed.reset();
        meaning.missing.reset();
        meaning.masked = false;
      });
}

}  // namespace nxa
