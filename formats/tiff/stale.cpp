#include "formats/tiff/stale.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/node.hpp"
#include "formats/tiff/geo.hpp"
#include "formats/tiff/imagej.hpp"
#include "formats/tiff/metadata.hpp"
#include "formats/tiff/ome.hpp"
#include "group/packing.hpp"
#include "ops/state.hpp"

namespace nxa::tiff {
namespace {

Change change_of(const ops::Axis& axis) {
  if (axis.respaced || axis.renamed) return Change::thinning;
  return axis.reindexed ? Change::cropping : Change::none;
}

/// tifffile's letter for it in lower case, or 0.
char letter_of(const ops::Axis& axis) {
  if (is_map_axis(axis.name, row_axis)) return 'y';
  if (is_map_axis(axis.name, column_axis)) return 'x';
  return axis.name.size() == 1 ? axis.name[0] : '\0';
}

class StaleRemover {
 public:
  StaleRemover(Attributes& attributes, const Variable& variable, const std::string& name,
               Losses& losses)
      : attributes_(attributes),
        variable_(variable),
        name_(name),
        losses_(losses),
        axes_(ops::copy_of_labels(variable).axes) {}

  void run() && {
    if (is_plain_copy()) return;
    if (!has_own_axes()) remove_tags();
    if (std::string text = loaded_text(description_name); is_imagej_description(text)) {
      revise_imagej(text);
      set_attribute(attributes_, {std::string(description_name), std::move(text)});
    } else if (is_ome_description(text) && !has_own_axes()) {
      remove_attribute(attributes_, description_name);
      tell("OME metadata");
    }
    const std::string gdal(name_of(Tag::gdal_metadata));
    if (const std::string xml = loaded_text(gdal); !xml.empty()) {
      set_attribute(attributes_, {gdal, revised_gdal(xml)});
    }
  }

 private:
  /// Whether no axis is gone, and all but those with these letters are as they were read.
  [[nodiscard]] bool has_own_axes(std::string_view but_letters = "") const {
    const auto is_own = [&](const ops::Axis& axis) {
      return change_of(axis) == Change::none ||
             but_letters.find(letter_of(axis)) != std::string::npos;
    };
    return ops::meaning_of(variable_)->encoded_shape.size() <= std::ssize(axes_) &&
           std::ranges::all_of(axes_, is_own);
  }

  [[nodiscard]] bool is_plain_copy() const {
    const NodePtr numbers = node_of(numbers_of(variable_));
    return has_own_axes() && (numbers->source() || numbers->awaits_source());
  }

  /// Nothing if that axis is gone, so that what tells of it is no loss. One that is renamed, or new
  /// and without a letter, may be it or be made of it.
  [[nodiscard]] std::optional<Change> change_along(char letter) const {
    if (const auto axis = std::ranges::find(axes_, letter, letter_of); axis != axes_.end()) {
      return change_of(*axis);
    }
    const auto is_unknown = [](const ops::Axis& axis) {
      return axis.renamed || (letter_of(axis) == '\0' && change_of(axis) != Change::none);
    };
    return std::ranges::any_of(axes_, is_unknown) ? std::optional(Change::thinning) : std::nullopt;
  }

  /// The same for rows and columns together.
  [[nodiscard]] std::optional<Change> change_of_pixels() const {
    const std::optional<Change> rows = change_along('y');
    const std::optional<Change> columns = change_along('x');
    if (!rows && !columns) return std::nullopt;
    return std::max(rows.value_or(Change::thinning), columns.value_or(Change::thinning));
  }

  [[nodiscard]] std::string loaded_text(std::string_view name) const {
    const Attribute* attribute = find_attribute(attributes_, name);
    return attribute != nullptr ? text_of(unshelved({*attribute}), name) : "";
  }

  void tell(std::string_view what) const {
    losses_.leave_out(fmt::format("the stale {}", what), name_);
  }

  void remove_tags() {
    const auto remove = [&](const KeptTag& kept, bool is_loss) {
      const std::vector<double> numbers = numbers_named(attributes_, kept.name);
      // Other conventions have an "Orientation" too.
      if (numbers.empty() || (kept.tag == Tag::orientation && numbers.size() > 1)) return;
      remove_attribute(attributes_, kept.name);
      if (is_loss) tell(kept.name);
    };
    const std::optional<Change> pixels = change_of_pixels();
    const auto samples = std::ranges::find(axes_, 's', letter_of);
    const bool has_other_samples = samples != axes_.end() && change_of(*samples) != Change::none;
    for (const KeptTag& kept : kept_tags) {
      if (kept.spoilt_by != Change::none && (!pixels || *pixels >= kept.spoilt_by)) {
        remove(kept, /*is_loss=*/pixels.has_value());
      } else if (has_other_samples &&
                 (kept.tag == Tag::photometric || kept.tag == Tag::extra_samples)) {
        remove(kept, /*is_loss=*/true);
      }
    }
  }

  void revise_imagej(std::string& text) const {
    remove_imagej_keys(text, {"min", "max"});  // The range that is displayed.
    if (has_own_axes()) return;
    remove_imagej_counts(text);
    const auto spoil = [&](std::optional<Change> change, Change spoilt_by,
                           std::initializer_list<std::string_view> keys) {
      const bool is_stale = !change || *change >= spoilt_by;
      if (is_stale && remove_imagej_keys(text, keys) && change)
        tell(fmt::format("ImageJ {}", *keys.begin()));
    };
    spoil(change_along('t'), Change::thinning, {"finterval", "fps"});
    spoil(change_along('x'), Change::cropping, {"xorigin"});
    spoil(change_along('y'), Change::cropping, {"yorigin"});
    spoil(change_along('z'), Change::cropping, {"zorigin"});
    spoil(change_along('z'), Change::thinning, {"spacing"});

    // ImageJ takes a size that it is not told for 1 unit, so each unit must go with its size.
    const std::string unit(imagej_value(text, "unit"));
    spoil(change_of_pixels(), Change::thinning, {"unit", "yunit"});
    if (unit.empty()) return;
    if (change_along('z') == Change::thinning) {
      set_imagej_value(text, "zunit", "pixel");
    } else if (imagej_value(text, "unit").empty() && imagej_value(text, "zunit").empty() &&
               change_along('z')) {
      set_imagej_value(text, "zunit", unit);
    }
  }

  /// Without statistics, the items of bands that have moved, and the scale of floats, which have
  /// likely been multiplied by it.
  [[nodiscard]] std::string revised_gdal(std::string_view xml) const {
    constexpr std::string_view closing = "</Item>";
    const bool has_floats = kind_of(numbers_of(variable_).dtype()) == Kind::floating;
    const bool has_own_bands = has_own_axes(/*but_letters=*/"yx");
    std::string kept;
    std::set<std::string_view> lost;
    for (std::size_t end = 0; (end = xml.find(closing)) != xml.npos;) {
      const std::size_t start = std::min(xml.substr(0, end).find("<Item "), end);
      const std::string_view item = xml.substr(start, end - start);
      const auto has = [&](std::string_view part) { return item.find(part) != item.npos; };
      const bool scales = (has("role=\"scale\"") && !item.ends_with(">1")) ||
                          (has("role=\"offset\"") && !item.ends_with(">0"));
      if (has("name=\"STATISTICS_")) {
        kept += xml.substr(0, start);
      } else if (has_floats && scales) {
        lost.insert("scale and offset in GDAL_METADATA");
        kept += xml.substr(0, start);
      } else if (!has_own_bands && has(" sample=\"")) {
        lost.insert("items of the bands in GDAL_METADATA");
        kept += xml.substr(0, start);
      } else {
        kept += xml.substr(0, end + closing.size());
      }
      xml.remove_prefix(end + closing.size());
    }
    for (const std::string_view what : lost) tell(what);
    return kept += xml;
  }

  Attributes& attributes_;
  const Variable& variable_;
  const std::string& name_;
  Losses& losses_;
  std::vector<ops::Axis> axes_;
};

}  // namespace

void remove_stale(Attributes& attributes, const Variable& variable, const std::string& name,
                  Losses& losses) {
  const auto is_of_tiff = [](const Attribute& attribute) {
    return attribute.name == description_name ||
           std::ranges::count(kept_tags, attribute.name, &KeptTag::name) > 0;
  };
  if (std::ranges::any_of(attributes, is_of_tiff))
    StaleRemover(attributes, variable, name, losses).run();
}

}  // namespace nxa::tiff
