#include "formats/files/variables.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/coordinates.hpp"
#include "group/decoding.hpp"
#include "group/each.hpp"
#include "group/packing.hpp"
#include "group/selection.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

ops::Notes notes_of(const ArrayInfo& info, std::string_view format) {
  auto meaning = std::make_shared<ops::Meaning>(ops::Meaning{
      .name = info.name,
      .encoding = {info.chunks, info.compression, info.stored_bytes, info.fill_value, info.shards},
      .format = format,
      .encoded_shape = info.layout.shape(),
      .text = info.text});
  if (!info.attributes.empty()) meaning->attributes = std::make_shared<Attributes>(info.attributes);
  if (info.is_netcdf || !info.scale_block.empty() || !info.unread.empty()) {
    meaning->implied = std::make_shared<ops::Implied>(ops::Implied{
        .netcdf = info.is_netcdf, .scale_block = info.scale_block, .unread = info.unread});
  }
  if (info.axis_names.empty() && std::ranges::count(info.unlimited, true) == 0) {
    return {nullptr, std::move(meaning)};
  }
  auto labels = std::make_shared<ops::Labels>();
  for (std::size_t axis = 0; axis < std::size_t(info.layout.rank()); ++axis) {
    labels->axes.push_back({.name = axis < info.axis_names.size() ? info.axis_names[axis] : "",
                            .unlimited = axis < info.unlimited.size() && info.unlimited[axis]});
    if (axis < info.coordinates.size()) labels->axes.back().scales = info.coordinates[axis];
  }
  return {std::move(labels), std::move(meaning)};
}

Variable listed_variable(const std::shared_ptr<const OpenInput>& input, const ArrayInfo& info) {
  const auto open = [input, name = info.name] {
    std::optional<OpenArray> array = input->find(name);
    if (!array) fail("{}: it is listed, but cannot be opened under that name", input->label(name));
    return std::move(array->source);
  };
  return ops::deferred(info.dtype, info.layout, open, notes_of(info, input->format()));
}

}  // namespace

FindVariable finder(const std::shared_ptr<const OpenInput>& input) {
  const auto known = std::make_shared<std::map<std::string, std::optional<Variable>>>();
  return [input, known](const std::string& name) {
    if (!known->contains(name)) {
      const std::optional<OpenArray> array = input->find(name);
      known->emplace(name, array ? std::optional(values_in(input, *array)) : std::nullopt);
    }
    return known->at(name);
  };
}

Variable values_in(const std::shared_ptr<const OpenInput>& input, const OpenArray& array) try {
  const Variable stored =
      ops::with_notes(expr_of(array.source), notes_of(array.info, input->format()));
  return input->how().raw ? stored : decoded(stored, array.info.name, finder(input));
} catch (const Error&) {
  rethrow_in(input->label(array.info.name));
}

Variable variable_in(const std::shared_ptr<const OpenInput>& input, const OpenArray& array) {
  return with_coordinates(values_in(input, array), array.info.name, finder(input),
                          ops::new_input_number());
}

std::variant<OpenArray, Group> array_or_group(const std::shared_ptr<const OpenInput>& input) {
  if (std::optional<OpenArray> array = input->find(input->top()))
    return input->checked(*std::move(array));
  Group group = group_of(input, input->list());
  const Group data = with_data_alone(group);
  const auto is_numeric = [](const auto& each) { return each.second.numeric; };
  const auto unread = std::ranges::count_if(data.carried, is_numeric);
  const auto has_numbers = [](const auto& each) { return !is_text(each.second); };
  const auto read =
      unread > 0 ? std::ranges::count_if(data.variables, has_numbers) : std::ssize(data.variables);
  if (read + unread > 1) return group;
  if (data.variables.empty() && unread == 0) input->fail_to_choose(input->list());
  const std::string name = unread > 0 ? std::ranges::find_if(data.carried, is_numeric)->first
                                      : data.variables.begin()->first;
  return input->checked(input->find(data.full_name(name)).value());
}

OpenArray open_data_array(const std::shared_ptr<const OpenInput>& input) {
  std::variant<OpenArray, Group> found = array_or_group(input);
  if (const auto* group = std::get_if<Group>(&found))
    input->fail_to_choose(dynamic_cast<const ListedInput&>(*group->input).contents);
  return std::get<OpenArray>(std::move(found));
}

Variable as_asked(const Variable& variable, const LoadOptions& how) {
  return how.unpack ? unpacked(variable) : variable;
}

Group group_of(const std::shared_ptr<const OpenInput>& input, Contents contents) {
  const auto listed = std::make_shared<ListedInput>(input, std::move(contents));
  Group group{.name = input->top(), .input = listed};
  for (const GroupInfo& info : listed->contents.groups) {
    (info.name == group.name ? group.attributes
                             : group.subgroups[name_below(info.name, group.name)]) =
        info.attributes;
  }
  for (const Unsupported& object : listed->contents.unsupported) {
    group.carried[name_below(object.name, group.name)] = {object.reason, object.numeric,
                                                          object.axis_names};
  }

  std::map<std::string_view, Variable> linked;
  for (const ArrayInfo& info : listed->contents.arrays) {
    if (!info.same_as.empty()) linked.try_emplace(info.same_as, listed_variable(input, info));
  }
  listed->entries.reserve(listed->contents.arrays.size());
  for (const ArrayInfo& info : listed->contents.arrays) {
    const auto same = linked.find(info.same_as.empty() ? info.name : info.same_as);
    Variable variable = same != linked.end() ? same->second : listed_variable(input, info);
    listed->entries.push_back({node_of(variable), ops::meaning_of(variable)->attributes});
    group.variables.emplace_hint(group.variables.end(), name_below(info.name, group.name),
                                 std::move(variable));
  }
  const LoadOptions& how = input->how();
  const FindVariable outside = how.metadata_only ? FindVariable() : finder(input);
  if (!how.raw) group = decoded(std::move(group), outside);
  if (how.unpack) {
    change_each(group, {[](const std::string& /*name*/, const Variable& variable) {
                          return variable.packing() != nullptr;
                        },
                        [](const std::string& /*name*/, const Variable& variable) {
                          return unpacked(variable);
                        }});
  }
  attach_coordinates(group, outside);
  return group;
}

}  // namespace nxa
