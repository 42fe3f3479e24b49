#include "group/decoding.hpp"

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/coordinates.hpp"
#include "group/each.hpp"
#include "group/packing.hpp"
#include "group/scaling.hpp"

namespace nxa {
namespace {

bool may_need_decoding(const Variable& stored) {
  if (is_text(stored)) return false;
  return !stored.attributes().empty() || ops::implied_of(stored).netcdf ||
         may_be_scaled(stored.values().dtype());
}

}  // namespace

Variable decoded(const Variable& stored, const std::string& name, const FindVariable& find) try {
  if (!may_need_decoding(stored)) return stored;
  Variable weights = decoded_by_scales(stored, name, find);
  if (weights.packing() != nullptr) return weights;
  // Every index of an axis has a time.
  const bool has_nat = ops::may_hold_nat(stored) && !labels_own_axis(name, stored);
  Variable values = decoded_by_attributes(stored);
  if (!has_nat || values.packing() != nullptr) return values;
  return ops::with_meaning(values, [](ops::Meaning& meaning) { meaning.masked = true; });
} catch (const Error& error) {
  fail("{}; {} gives its stored values", error.message(), Setting::raw);
}

Group decoded(Group stored, const FindVariable& outside) {
  const FindVariable find = members_or(stored, outside);
  std::vector<std::string> scales;
  const auto decode_member = [&](const std::string& name, const Variable& variable) {
    try {
      Variable result = decoded(variable, stored.full_name(name), find);
      if (const ops::Scale* scale = scale_of(result))
        scales.push_back(name + std::string(scale->suffix));
      return result;
    } catch (const Error& error) {
      stored.carried[name] = {error.message(), /*numeric=*/true};
      return variable;
    }
  };
  change_each(stored, {[](const std::string& /*name*/, const Variable& variable) {
                         return may_need_decoding(variable);
                       },
                       decode_member});
  for (const std::string& name : scales) stored.variables.erase(name);
  for (const auto& [name, object] : stored.carried) stored.variables.erase(name);
  return stored;
}

Group decoded(Group stored) { return decoded(std::move(stored), {}); }

}  // namespace nxa
