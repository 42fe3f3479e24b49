#include "formats/files/false_metadata.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "formats/format/ome.hpp"
#include "ops/labels.hpp"

namespace nxa {
namespace {

bool has_axes_of(const Expr& values, const ArrayInfo& original) {
  if (values.shape() != original.layout.shape()) return false;
  const std::vector<ops::Axis> axes = ops::copy_of_labels(values).axes;
  std::vector<std::string> names = original.axis_names;
  names.resize(axes.size());
  return std::ranges::equal(axes, names, {}, &ops::Axis::name) &&
         std::ranges::none_of(axes, &ops::Axis::reindexed);
}

/// A level that the input lacks too is not the run's doing.
bool is_as_described(const std::string& level, const Group& group, const Contents& input) {
  const std::string full_name = group.full_name(level);
  const auto original = std::ranges::lower_bound(input.arrays, full_name, {}, &ArrayInfo::name);
  if (original == input.arrays.end() || original->name != full_name) {
    return group.carried.contains(level) ||
           !std::ranges::binary_search(input.unsupported, full_name, {}, &Unsupported::name);
  }
  const auto variable = group.variables.find(level);
  return variable != group.variables.end() && has_axes_of(variable->second, *original);
}

}  // namespace

Attributes without_false_metadata(Attributes attributes, const std::string& name,
                                  const Group& group, const Contents& input, Losses& losses) {
  for (const auto& [level, axes] : ome_image(attributes).levels) {
    if (is_as_described(join_names(name, level), group, input)) continue;
    losses.lose(false_ome_metadata(group.full_name(name), level));
    remove_ome_image(attributes);
    break;
  }
  return attributes;
}

void demote_record_array(Attributes& attributes, const std::string& name, Losses& losses) {
  if (text_of(attributes, "encoding-type") != "rec-array") return;
  losses.lose(fmt::format("the record type of '{}' (which would become a dict of arrays)", name));
  set_attribute(attributes, {"encoding-type", std::string("dict")});
  set_attribute(attributes, {"encoding-version", std::string("0.1.0")});
}

}  // namespace nxa
