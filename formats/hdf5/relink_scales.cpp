#include "formats/hdf5/relink_scales.hpp"

#include <algorithm>
#include <map>

#include "base/names.hpp"
#include "formats/hdf5/dimensions.hpp"
#include "formats/hdf5/scales.hpp"

namespace nxa::hdf5 {
namespace {

using Action = Step::Action;

bool makes_dataset(const Step& step) {
  return step.action == Action::copy || step.action == Action::rewrite;
}

class Relinker {
 public:
  Relinker(const Original& original, const Object& root, std::span<const Step> steps,
           const Target& target)
      : original_(original),
        root_(root),
        steps_(steps),
        file_(target.id),
        netcdf_(target.flavour == Flavour::netcdf),
        index_(root) {
    for (const Step& step : steps) {
      if (makes_dataset(step)) copies_.try_emplace(step.identity, &step);
    }
  }

  void run(Dimensions& dimensions) {
    std::vector<std::pair<const Step*, AxisScales>> variables;
    netcdf_ |= is_netcdf(root_);
    for (const Step& step : steps_) {
      if (!step.has_scales) continue;
      const Object source = follow_path(root_, step.from).value();
      AxisScales axes = index_.of(source, step.name);
      if (axes.empty()) continue;
      // A placeholder is all that marks the files of NetCDF's first releases.
      netcdf_ |= is_netcdf(source);
      for (const auto& scales : axes) netcdf_ |= std::ranges::any_of(scales, &Scale::placeholder);
      variables.emplace_back(&step, std::move(axes));
    }

    if (netcdf_) dimensions.follow_netcdf();
    // The scales come first, so that axes find them by name.
    for (const auto& [step, axes] : variables) {
      if (!axes[0].empty() && axes[0][0].identity == step->identity)
        number_of(dimensions, axes[0][0], step->to);
    }
    for (const auto& [step, axes] : variables) {
      if (dimensions.accepts(step->to)) attach(dimensions, *step, axes);
    }
    for (const Step& step : steps_) {
      const bool is_named = !step.has_scales && makes_dataset(step) && step.arrays.size() == 1 &&
                            !std::ranges::all_of(step.arrays[0]->axis_names, &std::string::empty);
      if (netcdf_ && is_named && dimensions.accepts(step.to)) attach(dimensions, step, {});
    }
    // A dimension that nothing uses belongs to its group all the same.
    for (const Step& step : steps_) {
      if (step.action != Action::group || !netcdf_) continue;
      for (const Scale& scale : index_.in(step.name)) {
        if (!scale.placeholder || (!original_.is_whole && scale.used)) continue;
        if (!dimensions.has(join_names(step.to, scale.name))) number_of(dimensions, scale, step.to);
      }
    }
  }

 private:
  using Number = Dimensions::Number;

  void attach(Dimensions& dimensions, const Step& step, const AxisScales& scales) {
    const Id copy(H5Oopen(file_, step.to.c_str(), H5P_DEFAULT));
    const Dims shape = shape_of(Id(H5Dget_space(copy)));
    std::vector<std::vector<Number>> axes(shape.size());
    for (int axis = 0; axis < shape.size(); ++axis) {
      const std::optional<int> kept =
          step.action == Action::rewrite ? step.arrays[0]->descent->axes[axis] : axis;
      if (kept && *kept < std::ssize(scales)) {
        for (const Scale& scale : scales[*kept]) {
          if (netcdf_ && !scale.group) continue;  // Its readers look only in the groups above.
          const auto number = number_of(dimensions, scale, parent_name(step.to));
          if (number) axes[axis].push_back(*number);
        }
      }
      if (!axes[axis].empty()) continue;
      const bool is_described = step.arrays.size() == 1 && step.arrays[0]->shape == shape;
      ArraySpec spec = is_described ? *step.arrays[0] : ArraySpec{.shape = shape};
      spec.name = step.to;
      axes[axis] = dimensions.of_axis(spec, axis, /*needs_one=*/netcdf_);
    }
    dimensions.attach(step.to, std::move(axes));
  }

  /// Nothing if the scale has moved, or is missing from a file that can do without it.
  std::optional<Number> number_of(Dimensions& dimensions, const Scale& scale,
                                  const std::string& users_group) {
    if (const auto known = numbers_.find(scale.identity); known != numbers_.end()) {
      return known->second;
    }
    Dimension dimension{.length = scale.length, .unlimited = scale.unlimited};
    dimension.order = scale.netcdf_id.value_or(dimension.order);
    if (const auto copy = copies_.find(scale.identity); copy != copies_.end()) {
      if (!stays_scale(*copy->second)) return std::nullopt;
      dimension.path = copy->second->to;
      dimension.written = true;
      if (copy->second->action == Action::rewrite)
        dimension.length = copy->second->arrays[0]->shape[0];
    } else if (netcdf_ && scale.group) {
      dimension.path = join_names(group_for(*scale.group, users_group), scale.name);
    } else {
      return std::nullopt;
    }
    return numbers_[scale.identity] = dimensions.add(dimension);
  }

  /// Where the input's `group` has its dimensions in the output.
  [[nodiscard]] std::string group_for(const std::string& group,
                                      const std::string& users_group) const {
    const std::string& top = original_.top;
    const std::string& new_top = original_.new_top;
    if (new_top == top || is_within(group, top)) return original_.output_name(group);
    return steps_.front().action == Action::group ? new_top : users_group;
  }

  const Original& original_;
  const Object& root_;
  std::span<const Step> steps_;
  hid_t file_;
  bool netcdf_;
  ScaleIndex index_;
  std::map<Object::Identity, const Step*> copies_;
  std::map<Object::Identity, Number> numbers_;
};

}  // namespace

bool stays_scale(const Step& step) {
  if (step.action != Action::rewrite) return step.action == Action::copy;
  const std::vector<std::optional<int>>& axes = step.arrays[0]->descent->axes;
  return !axes.empty() && axes[0] == 0;
}

void relink_scales(const Original& original, const Object& root, std::span<const Step> steps,
                   const Target& target, Dimensions& dimensions) {
  Relinker(original, root, steps, target).run(dimensions);
}

}  // namespace nxa::hdf5
