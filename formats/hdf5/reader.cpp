#include "formats/hdf5/reader.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "array/axes.hpp"
#include "attributes/shelf.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/hdf5/attributes.hpp"
#include "formats/hdf5/dataset.hpp"
#include "formats/hdf5/hdf5.hpp"
#include "formats/hdf5/joined_chunks.hpp"
#include "formats/hdf5/netcdf.hpp"
#include "formats/hdf5/scales.hpp"

namespace nxa::hdf5 {
namespace {

// Groups that link to each other twice over have exponentially many names.
constexpr int most_names_of_group = 10'000;

Attributes attributes_of(const Object& object, std::vector<std::string>* unread = nullptr) {
  return read_attributes(object.id, is_netcdf(object) ? Flavour::netcdf : Flavour::plain, unread);
}

/// As follow_link, under the names that NetCDF shows.
std::optional<Object> find_child(const Object& group, const std::string& name) {
  if (!group.is_group()) return std::nullopt;
  std::optional<Object> child = follow_link(group, link_name(group.id, name));
  if (child && child->is_dataset() && is_placeholder(child->id)) return std::nullopt;
  return child;
}

std::vector<std::string> child_names(const Object& group) {
  std::vector<std::string> names;
  for (Link& link : links_of(group.id)) names.push_back(shown_name(std::move(link.name)));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

/// Where a name leads: to an object, and in a dataset perhaps on to members of its compound.
struct Place {
  Object object;
  std::string name;
  std::string member;
};

/// `name` counts from `place`. `reached` is the full name so far, which on an Obstacle is that of
/// the object at fault.
std::optional<Place> find_place(Place place, const std::string& name, std::string& reached) {
  for (const std::string& part : split_path(name)) {
    if (place.object.is_dataset()) {
      place.member = join_names(place.member, part);
      continue;
    }
    reached = place.name = join_names(place.name, part);
    std::optional<Object> child = find_child(place.object, part);
    if (!child) return std::nullopt;
    place.object = std::move(*child);
  }
  return place;
}

/// All but the attributes, and the stored bytes and axis names, which take time to find.
ArrayInfo describe(const std::string& name, const Dataset& dataset, const Field& field,
                   const Dims& shape) {
  dataset.require_readable(field);
  ArrayInfo info{.name = join_names(name, field.name),
                 .dtype = field.number.dtype,
                 .compression = dataset.filters.compression()};
  try {
    info.layout = Layout(with_extents(shape, field));
  } catch (const Error& error) {
    throw Obstacle(error.what());
  }
  if (field.strings) info.text = field.strings->text();
  if (!dataset.chunk.empty()) info.chunks = with_extents(dataset.chunk, field);
  return info;
}

void describe_axes(ArrayInfo& info, const Object& dataset, ScaleIndex& index) {
  info.is_netcdf = is_netcdf(dataset);
  if (info.chunks) info.unlimited = unlimited_axes(Id(H5Dget_space(dataset.id)));
  const AxisScales scales = index.of(dataset, info.name);
  info.axis_names = axis_names(dataset.id, scales);
  if (!info.axis_names.empty()) info.axis_names.resize(info.layout.shape().size());
  for (std::size_t axis = 0; axis < scales.size(); ++axis) {
    for (const Scale& scale : scales[axis]) {
      info.is_netcdf =
          info.is_netcdf || scale.placeholder;  // Its first releases left no other mark.
      if (scale.placeholder || scale.path.empty() || scale.path == info.name) continue;
      info.coordinates.resize(scales.size());
      info.coordinates[axis].push_back(scale.path);
    }
  }
}

/// Gathers the contents below one name.
class Listing {
 public:
  Listing(const Object& root, const ReadOptions& options, UnlimitedDimensions& unlimited)
      : root_(root),
        file_name_(root.file->input()->name()),
        options_(options),
        unlimited_(unlimited),
        scales_(root) {}

  Contents run(const std::string& name) {
    std::string reached;
    try {
      if (const std::optional<Place> place = find_place({root_}, name, reached)) add(*place);
    } catch (const Obstacle& obstacle) {
      if (reached.empty()) throw;
      add_unsupported(reached, obstacle);
    }
    sort_by_name(contents_);
    return std::move(contents_);
  }

 private:
  void add(const Place& place) {
    if (place.object.is_group()) add_group(place.object, place.name);
    if (place.object.is_dataset()) add_dataset(place);
  }

  void add_group(const Object& group, const std::string& name) {
    const Object::Identity identity = group.identity();
    if (std::ranges::count(ancestors_, identity) > 0) {
      throw BrokenLink("a link to a group that holds it");
    }
    check_depth(file_name_, name);
    if (++names_of_group_[identity] > most_names_of_group) {
      fail("{}: links give the group '{}' more than {} names; name the array to read", file_name_,
           name, most_names_of_group);
    }
    const std::vector<std::string> children = child_names(group);
    contents_.groups.push_back({name, noted_attributes(group, name)});

    ancestors_.push_back(identity);
    for (const std::string& child : children) {
      try {
        if (auto object = find_child(group, child)) {
          add({std::move(*object), join_names(name, child)});
        }
      } catch (const Obstacle& obstacle) {
        add_unsupported(join_names(name, child), obstacle);
      }
    }
    ancestors_.pop_back();
  }

  /// A compound dataset is listed as a group of its members.
  void add_dataset(const Place& place) {
    const Dataset dataset(place.object, options_.dtype);
    const Dims shape = unlimited_.shape_of_variable(dataset.object, dataset.shape);
    const auto stored = double(H5Dget_storage_size(dataset.object.id));
    const auto [first, is_first] = first_names_.try_emplace(place.object.identity(), place.name);
    bool has_members = false;
    for (const Field& field : dataset.fields) {
      if (!is_within(field.name, place.member)) continue;
      has_members = has_members || field.name != place.member;
      try {
        ArrayInfo info = describe(place.name, dataset, field, shape);
        const double share = double(field.memory_bytes()) / double(H5Tget_size(dataset.type));
        if (field.name.empty()) {
          info.attributes = noted_attributes(place.object, place.name);
          describe_axes(info, place.object, scales_);
        }
        info.stored_bytes = std::llround(stored * std::min(share, 1.0));
        if (!is_first) info.same_as = join_names(first->second, field.name);
        contents_.arrays.push_back(std::move(info));
      } catch (const Obstacle& obstacle) {
        add_unsupported(join_names(place.name, field.name), obstacle);
        if (field.strings) contents_.unsupported.back().numeric = false;
        contents_.unsupported.back().axis_names =
            axis_names(place.object.id, scales_.of(place.object, place.name));
      }
    }
    if (!has_members) return;
    contents_.groups.push_back(
        {join_names(place.name, place.member),
         place.member.empty() ? noted_attributes(place.object, place.name) : Attributes()});
  }

  Attributes noted_attributes(const Object& object, const std::string& name) {
    std::vector<std::string> unread;
    Attributes attributes = attributes_of(object, &unread);
    for (std::string& which : unread) {
      contents_.unread_attributes.push_back({name, std::move(which)});
    }
    shelf_.shelve_large(attributes);
    return attributes;
  }

  void add_unsupported(const std::string& name, const Obstacle& obstacle) {
    contents_.unsupported.push_back(
        {name, obstacle.message(), obstacle.kind() != Obstacle::Kind::not_numeric});
  }

  const Object& root_;
  const std::string& file_name_;
  const ReadOptions& options_;
  UnlimitedDimensions& unlimited_;
  ScaleIndex scales_;
  Contents contents_;
  AttributeShelf shelf_;
  std::vector<Object::Identity> ancestors_;
  std::map<Object::Identity, int> names_of_group_;
  std::map<Object::Identity, std::string> first_names_;  // Of datasets.
};

class FileReader final : public Reader {
 public:
  FileReader(const std::shared_ptr<InputFile>& file, const ReadOptions& options)
      : file_name_(file->name()), options_(options), root_(locked(file_name_, [&] {
          register_filters();
          return root_of(std::make_shared<OpenFile>(file, options.allow_external));
        })) {}

  [[nodiscard]] const Object& root() const { return root_; }

  Contents list(const std::string& name) override {
    return locked(file_name_, [&] { return Listing(root_, options_, unlimited_).run(name); });
  }

  std::optional<OpenArray> open(const std::string& name) override {
    return locked(fmt::format("{}: cannot read '{}'", file_name_, name), [&] {
      std::string reached;
      if (const std::string group = parent_name(name);
          !last_group_ || join_names(last_group_->name, last_group_->member) != group) {
        last_group_ = find_place({root_}, group, reached);
      }
      const auto place =
          last_group_ ? find_place(*last_group_, last_part(name), reached) : std::nullopt;
      return place && place->object.is_dataset() ? open_field(*place) : std::nullopt;
    });
  }

 private:
  std::optional<OpenArray> open_field(const Place& place) {
    const Dataset dataset(place.object, options_.dtype);
    const auto field = std::ranges::find(dataset.fields, place.member, &Field::name);
    if (field == dataset.fields.end()) return std::nullopt;

    const Dims shape = unlimited_.shape_of_variable(dataset.object, dataset.shape);
    ArrayInfo info = describe(place.name, dataset, *field, shape);
    if (field->name.empty()) {
      info.attributes = attributes_of(dataset.object);
      describe_axes(info, dataset.object, scales_);
    }
    if (options_.joins && !info.text) info.chunk_coding = chunk_coding(dataset, *field, shape);
    const std::string full_name = label_of(file_name_, info.name);
    return OpenArray{std::move(info), field_source(dataset, *field, shape, full_name)};
  }

  std::string file_name_;
  ReadOptions options_;
  Object root_;
  ScaleIndex scales_{root_};
  std::optional<Place> last_group_;  // Arrays are mostly opened group by group.
  UnlimitedDimensions unlimited_;
};

}  // namespace

const Object* root_read_by(const Reader& reader) {
  const auto* own = dynamic_cast<const FileReader*>(&reader);
  return own != nullptr ? &own->root() : nullptr;
}

std::string shown_name(std::string link) {
  if (link.starts_with(non_coordinate_prefix) && link != non_coordinate_prefix) {
    link.erase(0, non_coordinate_prefix.size());
  }
  return link;
}

std::string link_name(hid_t group, const std::string& name) {
  const std::string hidden = std::string(non_coordinate_prefix) + name;
  return check(H5Lexists(group, hidden.c_str(), H5P_DEFAULT)) > 0 ? hidden : name;
}

std::unique_ptr<Reader> open_reader(const std::shared_ptr<InputFile>& file,
                                    const ReadOptions& options) {
  return std::make_unique<FileReader>(file, options);
}

}  // namespace nxa::hdf5
