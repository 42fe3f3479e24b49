#include "formats/hdf5/adoption.hpp"

#include <algorithm>
#include <map>

#include "array/axes.hpp"
#include "base/names.hpp"
#include "formats/hdf5/filters.hpp"
#include "formats/hdf5/netcdf.hpp"
#include "formats/hdf5/new_dataset.hpp"
#include "formats/hdf5/reader.hpp"
#include "formats/hdf5/relink_scales.hpp"
#include "formats/hdf5/types.hpp"

namespace nxa::hdf5 {
namespace {

using Action = Step::Action;

/// By name, the attributes that the step's arrays or group gain or change, and null for those that
/// they lose.
using Changes = std::map<std::string_view, const Attribute*>;

void add_changes(Changes& changes, const Attributes& before, const Attributes& after) {
  Changes old;
  for (const Attribute& attribute : before) old[attribute.name] = &attribute;
  for (const Attribute& attribute : after) {
    const auto was = old.extract(attribute.name);
    if (!was || !same_value(was.mapped()->value, attribute.value))
      changes[attribute.name] = &attribute;
  }
  for (const auto& [name, attribute] : old) changes[name] = nullptr;
}

Changes changed_attributes(const Step& step) {
  Changes changes;
  for (const ArraySpec* array : step.arrays) {
    add_changes(changes, array->descent->original.attributes, array->attributes);
  }
  if (step.group != nullptr) {
    add_changes(changes, step.group->original->attributes, step.group->group.attributes);
  }
  return changes;
}

bool is_computed(const Step& step) {
  return step.action == Action::rewrite && !step.arrays[0]->descent->unchanged;
}

/// Whether an attribute of the input would be wrong in the output, or is written anew.
bool is_superseded(const std::string& name, const Object& object, const Step& step,
                   const Changes& changed) {
  if (is_scale_bookkeeping(name)) return true;
  if (name == "_NCProperties" || name == "_nc3_strict") return !step.to.empty();
  if (name == labels_attribute) return is_computed(step);
  if (name == "CLASS" || name == "NAME") {
    if (is_scale(object.id)) return !stays_scale(step);
  }
  return changed.contains(name);
}

Id copy_stored(hid_t object, const Destination& to) {
  const Id options(H5Pcreate(H5P_OBJECT_COPY));
  check(H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG));
  check(H5Ocopy(object, ".", to.group(), to.name(), options, link_creation()));
  return Id(H5Oopen(to.group(), to.name(), H5P_DEFAULT));
}

Id create_like(hid_t dataset, const Destination& to) {
  const Id properties(H5Dget_create_plist(dataset));
  Filters(properties).require_in_library();
  check(H5Pset_obj_track_times(properties, false));
  return Id(H5Dcreate2(to.group(), to.name(), Id(H5Tcopy(dataset)), Id(H5Dget_space(dataset)),
                       link_creation(), properties, H5P_DEFAULT));
}

/// Keeps the chunks, enum and string type that still fit.
Inheritance inherit(const Object& source, ArraySpec& spec) {
  Inheritance inheritance;
  if (!spec.chunks) spec.chunks = spec.input_chunks;
  const Id type(H5Dget_type(source.id));
  if (spec.descent->unchanged && H5Tget_class(type) == H5T_ENUM &&
      H5Tequal(Id(H5Tget_super(type)), type_of(spec.dtype)) > 0) {
    inheritance.type = Id(H5Tcopy(type));
  }
  const bool is_string = spec.text && H5Tget_class(type) == H5T_STRING;
  if (is_string && StringType(type).text().width == spec.text->width)
    inheritance.type = Id(H5Tcopy(type));
  return inheritance;
}

/// One attribute of rank 2 would keep NetCDF from opening the file.
std::optional<Attribute::Value> numbers_to_adapt(const Object& source, const std::string& name,
                                                 Flavour flavour) {
  if (flavour != Flavour::netcdf || is_netcdf(source)) return std::nullopt;
  const std::optional<Attribute::Value> value = read_attribute(source.id, name.c_str());
  return value && std::holds_alternative<Array>(*value) ? value : std::nullopt;
}

}  // namespace

std::unique_ptr<Adoption> Adoption::of(const Outline& outline, const Target& target,
                                       Losses& losses) {
  const Original& original = outline.original;
  const Object* root = original.reader != nullptr ? root_read_by(*original.reader) : nullptr;
  if (root == nullptr) return nullptr;
  return locked(root->file->input()->name(), [&]() -> std::unique_ptr<Adoption> {
    std::optional<std::vector<Step>> steps = plan_copy(outline, *root, losses);
    if (!steps) return nullptr;
    if (original.top.empty() && user_block_bytes(root->file->id()) > 0) {
      losses.leave_out("the user block before the file, such as MATLAB's header", "");
    }
    return std::make_unique<Adoption>(outline, target, losses, *root, *std::move(steps));
  });
}

Adoption::Adoption(const Outline& outline, const Target& target, Losses& losses, Object root,
                   std::vector<Step> steps)
    : outline_(outline),
      target_(target),
      losses_(losses),
      root_(std::move(root)),
      steps_(std::move(steps)),
      last_group_("", root_),
      copier_(target.id, paths_) {
  for (const Step& step : steps_) {
    const bool makes_object = step.action == Action::group || step.action == Action::copy ||
                              step.action == Action::rewrite;
    if (makes_object) paths_.try_emplace(step.identity, step.to);
  }
}

Intake Adoption::intake() const {
  Intake intake;
  for (const Step& step : steps_) {
    if (step.arrays.empty()) continue;
    const std::size_t number = step.arrays[0] - outline_.arrays.data();
    if (step.needs_elements()) {
      intake.computed.push_back(number);
    } else if (step.has_filters && !step.arrays[0]->text) {
      intake.checked.push_back(number);
    }
  }
  return intake;
}

void Adoption::add_next(const std::function<void(Sink&)>& fill) {
  copy_up_to_computed();
  const Step& step = steps_[next_++];
  if (step.action == Action::rewrite) return rewrite(step, fill);
  write_dataset(target_, *step.arrays[0], {}, fill);
}

void Adoption::complete(Dimensions& dimensions) {
  copy_up_to_computed();
  for (const auto& [step, attribute] : postponed_) {
    locked(context(*step), [&] { copy_postponed(*step, attribute); });
  }
  locked(target_.file.name() + ": cannot write its dimensions",
         [&] { relink_scales(outline_.original, root_, steps_, target_, dimensions); });
  root_.file->check_length();
}

std::string Adoption::context(const Step& step) const {
  return fmt::format("{}: cannot copy {}", target_.file.name(),
                     label_of(root_.file->input()->name(), step.name));
}

/// Most steps are in the same group as the one before.
Object Adoption::source_of(const Step& step) {
  if (step.from.empty()) return root_;
  if (std::string path = parent_name(step.from); path != last_group_.first) {
    last_group_.second = follow_path(root_, path).value();
    last_group_.first = std::move(path);
  }
  return follow_link(last_group_.second, last_part(step.from)).value();
}

void Adoption::copy_up_to_computed() {
  for (; next_ < steps_.size() && !steps_[next_].needs_elements(); ++next_) {
    const Step& step = steps_[next_];
    locked(context(step), [&] {
      if (step.action == Action::group) {
        copy_attributes(step, source_of(step), make_group(target_.id, step.to));
      } else if (step.action == Action::copy) {
        copy_object(step);
      } else {
        link(step);
      }
    });
  }
}

void Adoption::copy_object(const Step& step) {
  const Object source = source_of(step);
  Destination destination(target_, step.to);
  destination.vacate();
  // The library would copy where such elements, and their fill value, lie in the old file.
  const bool by_value = source.is_dataset() && !has_stored_layout(Id(H5Dget_type(source.id)));
  const Id copy =
      by_value ? create_like(source.id, destination) : copy_stored(source.id, destination);
  copy_attributes(step, source, copy);
  if (source.is_dataset() && !step.has_scales) destination.pass_scales_to(copy);
  if (by_value) postponed_.emplace_back(&step, "");
}

void Adoption::link(const Step& step) {
  Destination destination(target_, step.to);
  destination.vacate();
  if (step.action == Action::hard_link) {
    check(H5Lcreate_hard(target_.id, ("/" + step.linked).c_str(), destination.group(),
                         destination.name(), link_creation(), H5P_DEFAULT));
  } else {
    const Object group = follow_path(root_, parent_name(step.from)).value();
    check(H5Lcopy(group.id, last_part(step.from).c_str(), destination.group(), destination.name(),
                  link_creation(), H5P_DEFAULT));
  }
}

void Adoption::rewrite(const Step& step, const std::function<void(Sink&)>& fill) {
  ArraySpec spec = *step.arrays[0];
  spec.name = step.to;
  const Object source = locked(context(step), [&] { return source_of(step); });
  Inheritance inheritance = locked(context(step), [&] { return inherit(source, spec); });
  inheritance.write_attributes = [&](hid_t dataset) {
    copy_attributes(step, source, dataset);
    if (is_computed(step) && H5Aexists(source.id, labels_attribute) > 0) {
      write_labels(dataset, spec.axis_names);
    }
  };
  write_dataset(target_, spec, inheritance, fill);
}

void Adoption::copy_attributes(const Step& step, const Object& source, hid_t copy) {
  const AttributeNames found = attribute_names(source.id);
  if (!found.complete) losses_.leave_out("unreadable attributes", step.name);
  const Changes changed = changed_attributes(step);
  for (const std::string& name : found.names) {
    if (is_superseded(name, source, step, changed)) continue;
    if (!target_.may_set(copy, name)) {
      losses_.leave_out(fmt::format("the attribute '{}'", name), step.name);
    } else if (has_references(Id(H5Aget_type(Id(H5Aopen(source.id, name.c_str(), H5P_DEFAULT)))))) {
      postponed_.emplace_back(&step, name);
    } else if (const auto numbers = numbers_to_adapt(source, name, target_.flavour)) {
      write_attributes(copy, {{name, *numbers}}, Flavour::netcdf);
    } else {
      copier_.copy_attribute(source, copy, name);
    }
  }
  const Flavour flavour = is_netcdf(source) ? Flavour::netcdf : target_.flavour;
  for (const auto& [name, attribute] : changed) {
    if (attribute != nullptr) write_attributes(copy, unshelved({*attribute}), flavour);
  }
}

void Adoption::copy_postponed(const Step& step, const std::string& attribute) {
  const Object source = source_of(step);
  const Id copy(H5Oopen(target_.id, ("/" + step.to).c_str(), H5P_DEFAULT));
  const bool complete = attribute.empty() ? copier_.copy_elements(source, copy)
                                          : copier_.copy_attribute(source, copy, attribute);
  if (!complete) losses_.leave_out("some references", step.name);
}

}  // namespace nxa::hdf5
