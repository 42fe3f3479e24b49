#include "formats/hdf5/transcribe.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "array/axes.hpp"
#include "base/names.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/files/unpack.hpp"
#include "formats/hdf5/filters.hpp"
#include "formats/hdf5/netcdf.hpp"
#include "formats/hdf5/new_dataset.hpp"
#include "formats/hdf5/reader.hpp"
#include "formats/hdf5/references.hpp"
#include "formats/hdf5/relink_scales.hpp"
#include "formats/hdf5/transcript.hpp"
#include "formats/hdf5/types.hpp"

namespace nxa::hdf5 {
namespace {

using Action = Step::Action;

bool is_same(const Attribute* a, const Attribute* b) {
  if (a == nullptr || b == nullptr) return a == b;
  // Only the input's attributes are shelved, and those are never edited, only replaced.
  const bool a_is_shelved = std::holds_alternative<Shelved>(a->value);
  const bool b_is_shelved = std::holds_alternative<Shelved>(b->value);
  if (a_is_shelved || b_is_shelved) return a_is_shelved == b_is_shelved;
  const auto* a_numbers = std::get_if<Array>(&a->value);
  const auto* b_numbers = std::get_if<Array>(&b->value);
  if (a_numbers == nullptr || b_numbers == nullptr) {
    return a->value.index() == b->value.index() && to_json(a->value) == to_json(b->value);
  }
  return a_numbers->dtype() == b_numbers->dtype() && a_numbers->shape() == b_numbers->shape() &&
         stored_bytes(*a_numbers) == stored_bytes(*b_numbers);
}

/// The attributes that the step's arrays gain, lose or change.
std::set<std::string_view> changed_attributes(const Step& step) {
  std::set<std::string_view> changed;
  for (const Transfer* transfer : step.transfers) {
    std::map<std::string_view, std::pair<const Attribute*, const Attribute*>> versions;
    for (const Attribute& old : transfer->from.attributes) versions[old.name].first = &old;
    for (const Attribute& now : transfer->to.attributes) versions[now.name].second = &now;
    for (const auto& [name, version] : versions) {
      if (!is_same(version.first, version.second)) changed.insert(name);
    }
  }
  return changed;
}

/// Whether an attribute of the input would be wrong in the output, or is written anew.
bool is_superseded(const std::string& name, const Object& object, const Step& step,
                   const std::set<std::string_view>& changed) {
  if (is_scale_bookkeeping(name)) return true;
  if (name == "_NCProperties" || name == "_nc3_strict") return !step.to.empty();
  if (step.action == Action::rewrite && step.transfers[0]->computed && name == labels_attribute) {
    return true;
  }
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

class Transcriber {
 public:
  Transcriber(Conversion& conversion, const Target& target, Object root)
      : conversion_(conversion),
        target_(target),
        root_(std::move(root)),
        last_group_("", root_),
        copier_(target.id, paths_) {}

  void run(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const bool makes_object = step.action == Action::group || step.action == Action::copy ||
                                step.action == Action::rewrite;
      if (makes_object) paths_.try_emplace(step.identity, step.to);
      take(step);
    }
    for (const auto& [step, attribute] : postponed_) {
      locked(context(*step), [&] { copy_postponed(*step, attribute); });
    }
    locked(target_.file.name() + ": cannot write its dimensions",
           [&] { relink_scales(conversion_, root_, steps, target_); });
    root_.file->check_length();
  }

 private:
  [[nodiscard]] std::string context(const Step& step) const {
    return fmt::format("{}: cannot copy {}", target_.file.name(),
                       label_of(root_.file->input()->name(), step.name));
  }

  /// Most steps are in the same group as the one before.
  [[nodiscard]] Object source_of(const Step& step) {
    if (step.from.empty()) return root_;
    if (std::string path = parent_name(step.from); path != last_group_.first) {
      last_group_.second = follow_path(root_, path).value();
      last_group_.first = std::move(path);
    }
    return follow_link(last_group_.second, last_part(step.from)).value();
  }

  void take(const Step& step) {
    const auto under_lock = [&](void (Transcriber::*work)(const Step&)) {
      locked(context(step), [&] { (this->*work)(step); });
    };
    switch (step.action) {
      case Action::group: return under_lock(&Transcriber::copy_group);
      case Action::copy: return check_and_copy(step);
      case Action::rewrite: return rewrite(step);
      case Action::member: return write(*step.transfers[0], step.transfers[0]->to, {});
      case Action::hard_link:
      case Action::same_link: return under_lock(&Transcriber::link);
    }
  }

  void copy_group(const Step& step) {
    copy_attributes(step, source_of(step), make_group(target_.id, step.to));
  }

  void check_and_copy(const Step& step) {
    const bool filtered = locked(context(step), [&] {
      const Object source = source_of(step);
      copy_object(step, source);
      return source.is_dataset() && !Filters(Id(H5Dget_create_plist(source.id))).empty();
    });
    if (filtered && !step.transfers.empty()) conversion_.check(*step.transfers[0]);
  }

  void copy_object(const Step& step, const Object& source) {
    Destination destination(target_, step.to);
    destination.vacate();
    // The library would copy where such elements, and their fill value, lie in the old file.
    const bool by_value = source.is_dataset() && !has_stored_layout(Id(H5Dget_type(source.id)));
    const Id copy =
        by_value ? create_like(source.id, destination) : copy_stored(source.id, destination);
    copy_attributes(step, source, copy);
    if (source.is_dataset()) destination.pass_scales_to(copy);
    if (by_value) postponed_.emplace_back(&step, "");
  }

  void rewrite(const Step& step) {
    const Transfer& transfer = *step.transfers[0];
    ArraySpec spec = transfer.to;
    spec.name = step.to;
    const Object source = locked(context(step), [&] { return source_of(step); });
    Inheritance inheritance =
        locked(context(step), [&] { return inherit(source, transfer, spec); });
    inheritance.write_attributes = [&](hid_t dataset) {
      copy_attributes(step, source, dataset);
      if (transfer.computed && H5Aexists(source.id, labels_attribute) > 0) {
        write_labels(dataset, spec.axis_names);
      }
    };
    write(transfer, spec, inheritance);
  }

  /// Keeps the chunks, unlimited axes and enum that still fit.
  static Inheritance inherit(const Object& source, const Transfer& transfer, ArraySpec& spec) {
    std::vector<bool> unlimited = unlimited_axes(Id(H5Dget_space(source.id)));
    unlimited.resize(transfer.from.layout.shape().size());

    Inheritance inheritance;
    for (const std::optional<int> axis : transfer.axes) {
      inheritance.unlimited.push_back(axis && unlimited[*axis]);
    }
    if (!spec.chunks && spec.shape == transfer.from.layout.shape()) {
      spec.chunks = transfer.from.chunks;
    }
    if (!spec.chunks && std::ranges::count(inheritance.unlimited, true) > 0) {
      spec.chunks = automatic_chunks(spec.shape, width_of(spec.dtype));
    }
    const Id type(H5Dget_type(source.id));
    if (!transfer.computed && H5Tget_class(type) == H5T_ENUM &&
        H5Tequal(Id(H5Tget_super(type)), type_of(spec.dtype)) > 0) {
      inheritance.type = Id(H5Tcopy(type));
    }
    return inheritance;
  }

  void write(const Transfer& transfer, const ArraySpec& spec, const Inheritance& inheritance) {
    write_dataset(target_, spec, inheritance,
                  [&](Sink& sink) { conversion_.fill(transfer, sink); });
  }

  void link(const Step& step) {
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

  void copy_attributes(const Step& step, const Object& source, hid_t copy) {
    const AttributeNames found = attribute_names(source.id);
    if (!found.complete) conversion_.leave_out("unreadable attributes", step.name);
    const std::set<std::string_view> changed = changed_attributes(step);
    for (const std::string& name : found.names) {
      if (is_superseded(name, source, step, changed)) continue;
      if (!target_.may_set(copy, name)) {
        conversion_.leave_out(fmt::format("the attribute '{}'", name), step.name);
      } else if (has_references(
                     Id(H5Aget_type(Id(H5Aopen(source.id, name.c_str(), H5P_DEFAULT)))))) {
        postponed_.emplace_back(&step, name);
      } else if (const auto numbers = numbers_to_adapt(source, name)) {
        write_attributes(copy, {{name, *numbers}}, Flavour::netcdf);
      } else {
        copier_.copy_attribute(source, copy, name);
      }
    }
    const Flavour flavour = is_netcdf(source) ? Flavour::netcdf : target_.flavour;
    for (const Transfer* transfer : step.transfers) {
      for (const Attribute& attribute : transfer->to.attributes) {
        if (changed.contains(attribute.name)) write_attributes(copy, {attribute}, flavour);
      }
    }
  }

  /// One attribute of rank 2 would keep NetCDF from opening the file.
  [[nodiscard]] std::optional<Attribute::Value> numbers_to_adapt(const Object& source,
                                                                 const std::string& name) const {
    if (target_.flavour != Flavour::netcdf || is_netcdf(source)) return std::nullopt;
    const std::optional<Attribute::Value> value = read_attribute(source.id, name.c_str());
    return value && std::holds_alternative<Array>(*value) ? value : std::nullopt;
  }

  void copy_postponed(const Step& step, const std::string& attribute) {
    const Object source = source_of(step);
    const Id copy(H5Oopen(target_.id, ("/" + step.to).c_str(), H5P_DEFAULT));
    const bool complete = attribute.empty() ? copier_.copy_elements(source, copy)
                                            : copier_.copy_attribute(source, copy, attribute);
    if (!complete) conversion_.leave_out("some references", step.name);
  }

  Conversion& conversion_;
  const Target& target_;
  Object root_;
  std::pair<std::string, Object> last_group_;
  std::map<Object::Identity, std::string> paths_;
  ValueCopier copier_;

  /// The attributes, or for "" the elements, that wait until all objects are there.
  std::vector<std::pair<const Step*, std::string>> postponed_;
};

}  // namespace

bool transcribe(Conversion& conversion, const Target& target) {
  const Object* root = root_read_by(stored_reader(*conversion.input().reader));
  if (root == nullptr) return false;
  const std::optional<std::vector<Step>> steps =
      locked(root->file->input()->name(), [&] { return make_transcript(conversion, *root); });
  if (!steps) return false;
  if (!conversion.input().name &&
      locked(root->file->input()->name(), [&] { return user_block_bytes(root->file->id()) > 0; })) {
    conversion.leave_out("the user block before the file, such as MATLAB's header", "");
  }
  Transcriber(conversion, target, *root).run(*steps);
  return true;
}

}  // namespace nxa::hdf5
