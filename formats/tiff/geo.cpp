#include "formats/tiff/geo.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "attributes/numbers.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/tiff/metadata.hpp"
#include "kernels/unaligned.hpp"
#include "nxa/ops.hpp"
#include "nxa/variable.hpp"
#include "ops/labels.hpp"

namespace nxa::tiff {
namespace {

/// On a coordinate: the origin and step that it was made of, which rounding would otherwise lose.
constexpr std::string_view source_attribute = "source_transform";

double shift_of(const Attributes& attributes) {
  constexpr double raster_type = 1025;
  constexpr double of_points = 2;
  const std::vector<double> keys = numbers_named(attributes, name_of(Tag::geo_keys));
  for (std::size_t key = 4; key + 3 < keys.size(); key += 4) {
    if (keys[key] == raster_type && keys[key + 3] == of_points) return 0;
  }
  return 0.5;
}

class SpacedSource final : public FlatSource {
 public:
  SpacedSource(SourceTraits traits, const Spacing& spacing)
      : FlatSource(std::move(traits)), spacing_(spacing) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    for (std::int64_t i = 0; i < count; ++i) store_unaligned(spacing_.at(position + i), to, i);
  }

 private:
  Spacing spacing_;
};

const ops::Coordinate* coordinate_along(const ArraySpec& spec, int axis) {
  if (!spec.labels) return nullptr;
  const auto found = std::ranges::find_if(spec.labels->coordinates, [&](const auto& coordinate) {
    return coordinate.role == ops::Coordinate::Role::axis && coordinate.axes.size() == 1 &&
           coordinate.axes[0] == axis && !is_text(coordinate.values);
  });
  return found != spec.labels->coordinates.end() ? &*found : nullptr;
}

std::optional<Spacing> spacing_along(const ArraySpec& spec, int axis) {
  const ops::Coordinate* coordinate = coordinate_along(spec, axis);
  if (coordinate == nullptr || spec.shape[axis] == 0) return std::nullopt;
  const std::vector<double> values = as_doubles(evaluate(coordinate->values, {.threads = 1}));
  const std::vector<double> source =
      numbers_named(Variable(coordinate->values).attributes(), source_attribute);
  const double shift = shift_of(spec.attributes);
  const double rounding = (coordinate->values.dtype() == Dtype::float32 ? 0x1p-22 : 0x1p-50) *
                          std::max(std::abs(values.front()), std::abs(values.back()));
  const auto fits = [&](const Spacing& spacing, double pixels) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const double allowed = rounding + pixels * std::abs(spacing.step);
      if (!(std::abs(spacing.at(i) - values[i]) <= allowed)) return false;
    }
    return spacing.step != 0;
  };
  const auto with_step = [&](double step) {
    return Spacing{values[0] - shift * step, step, shift};
  };

  const double step = (values.back() - values.front()) / double(values.size() - 1);
  if (source.size() == 2) {
    const double multiple = values.size() > 1 ? std::round(step / source[1]) : 1;
    for (const Spacing& exact :
         {Spacing{source[0], source[1], shift}, with_step(multiple * source[1])}) {
      if (fits(exact, 1e-9)) return exact;
    }
  }
  // Coordinates are often written with a few decimals.
  return fits(with_step(step), 1e-3) ? std::optional(with_step(step)) : std::nullopt;
}

}  // namespace

std::optional<Grid> take_grid(Attributes& attributes) {
  const std::vector<double> scale = numbers_named(attributes, name_of(Tag::pixel_scale));
  const std::vector<double> tie = numbers_named(attributes, name_of(Tag::tie_points));
  const std::vector<double> matrix = numbers_named(attributes, name_of(Tag::transformation));
  const double shift = shift_of(attributes);
  Grid grid;
  if (scale.size() >= 2 && tie.size() >= 6 && scale[0] != 0 && scale[1] != 0) {
    // As GDAL does, this takes a negative scale for a writer's mistake.
    const double down = std::abs(scale[1]);
    grid = {{tie[4] + tie[1] * down, -down, shift}, {tie[3] - tie[0] * scale[0], scale[0], shift}};
  } else if (matrix.size() == 16 && matrix[1] == 0 && matrix[4] == 0) {
    grid = {{matrix[7], matrix[5], shift}, {matrix[3], matrix[0], shift}};
  }
  if (!std::isnormal(grid.y.step) || !std::isnormal(grid.x.step)) return std::nullopt;
  remove_transform(attributes);
  return grid;
}

void remove_transform(Attributes& attributes) {
  for (const Tag tag : {Tag::pixel_scale, Tag::tie_points, Tag::transformation}) {
    remove_attribute(attributes, name_of(tag));
  }
}

OpenArray coordinate_of(const Spacing& spacing, std::int64_t extent, const std::string& name,
                        const std::string& file) {
  const Array source = array_of(Dtype::float64, {2}, std::vector{spacing.origin, spacing.step});
  const SourceTraits traits{label_of(file, name), Dtype::float64, Layout({extent})};
  return {{.name = name,
           .dtype = traits.dtype,
           .layout = traits.layout,
           .attributes = {{std::string(source_attribute), source}},
           .axis_names = {name}},
          std::make_shared<SpacedSource>(traits, spacing)};
}

bool is_map_axis(std::string_view name, PageAxis axis) {
  const std::string stem = lower_case(name.substr(0, name.find('_')));
  return axis == row_axis ? stem == "y" || stem == "lat" || stem == "latitude"
                          : stem == "x" || stem == "lon" || stem == "longitude";
}

bool has_map_axes(const ArraySpec& spec, int rows) {
  return rows >= 0 && rows + 1 < std::ssize(spec.axis_names) &&
         is_map_axis(spec.axis_names[rows], row_axis) &&
         is_map_axis(spec.axis_names[rows + 1], column_axis);
}

bool has_coordinates(const ArraySpec& spec, int rows) {
  return coordinate_along(spec, rows) != nullptr || coordinate_along(spec, rows + 1) != nullptr;
}

std::optional<Grid> grid_of(const ArraySpec& spec, int rows) {
  if (!has_map_axes(spec, rows)) return std::nullopt;
  const std::optional<Spacing> y = spacing_along(spec, rows);
  const std::optional<Spacing> x = spacing_along(spec, rows + 1);
  return y && x ? std::optional(Grid{*y, *x}) : std::nullopt;
}

std::vector<Entry> entries_of(const Grid& grid) {
  const auto& [y, x] = grid;
  if (y.step < 0 && x.step > 0) {
    return {numbers_entry(Tag::pixel_scale, Type::float64, {x.step, -y.step, 0}),
            numbers_entry(Tag::tie_points, Type::float64, {0, 0, 0, x.origin, y.origin, 0})};
  }
  return {numbers_entry(Tag::transformation, Type::float64,
                        {x.step, 0, 0, x.origin, 0, y.step, 0, y.origin, 0, 0, 0, 0, 0, 0, 0, 1})};
}

}  // namespace nxa::tiff
