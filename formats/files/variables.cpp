#include "formats/files/variables.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "group/coordinates.hpp"
#include "group/each.hpp"
#include "group/packing.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

ops::Notes notes_of(const ArrayInfo& info, std::string_view format) {
  auto meaning = std::make_shared<ops::Meaning>(
      ops::Meaning{.name = info.name,
                   .encoding = {info.chunks, info.compression, info.stored_bytes},
                   .format = format,
                   .encoded_shape = info.layout.shape()});
  if (!info.attributes.empty()) meaning->attributes = std::make_shared<Attributes>(info.attributes);
  if (info.axis_names.empty() && std::ranges::count(info.unlimited, true) == 0) {
    return {nullptr, std::move(meaning)};
  }
  auto labels = std::make_shared<ops::Labels>();
  for (std::size_t axis = 0; axis < std::size_t(info.layout.rank()); ++axis) {
    labels->axes.push_back({.name = axis < info.axis_names.size() ? info.axis_names[axis] : "",
                            .unlimited = axis < info.unlimited.size() && info.unlimited[axis]});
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

/// One that cannot be decoded keeps no other from being read.
void decode_each(Group& group, const LoadOptions& how) {
  const auto has_attributes = [](const std::string& /*name*/, const Variable& variable) {
    return !variable.attributes().empty();
  };
  change_each(group, {has_attributes, [&](const std::string& name, const Variable& stored) {
                        try {
                          return as_asked(stored, how);
                        } catch (const Error& error) {
                          group.carried[name] = {error.message(), /*numeric=*/true};
                          return stored;
                        }
                      }});
  for (const auto& [name, object] : group.carried) group.variables.erase(name);
}

}  // namespace

Variable stored_variable(const OpenArray& array, std::string_view format) {
  return ops::with_notes(expr_of(array.source), notes_of(array.info, format));
}

Variable as_asked(const Variable& stored, const LoadOptions& how) {
  return how.unpack ? unpacked(decoded(stored)) : stored;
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
    group.carried[name_below(object.name, group.name)] = {object.reason, object.numeric};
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
  decode_each(group, input->how());
  attach_coordinates(group);
  return group;
}

}  // namespace nxa
