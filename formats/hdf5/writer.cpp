#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/hdf5/adoption.hpp"
#include "formats/hdf5/dimensions.hpp"
#include "formats/hdf5/hdf5.hpp"
#include "formats/hdf5/new_dataset.hpp"
#include "formats/hdf5/reader.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/storage/remote/url.hpp"

namespace nxa::hdf5 {
namespace {

// Large datasets start on a page, so that threads do not write to the same ones.
constexpr hsize_t least_aligned_bytes = 4 << 20;
constexpr hsize_t page_bytes = 4096;

bool is_locked_against(const File& file, int lock) {
  return flock(file.descriptor(), lock | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

/// The library locks a file while it writes; what it wrote after the copy would be lost.
void keep_other_writers_out(const OutputFile& output, const std::filesystem::path& path,
                            bool in_place) {
  if (remote::is_url(path.native())) return;
  // In place readers must stay out too, unless one is there already: it may be this very run.
  if (in_place && !is_locked_against(output.file(), LOCK_EX)) return;
  if (in_place ? is_locked_against(output.file(), LOCK_SH)
               : is_locked_against(File::open(path, O_RDONLY), LOCK_SH)) {
    fail("{}: another program has it open for writing", path.string());
  }
}

/// Adding in place would change the file under that reader, which may even feed this run.
bool is_read_elsewhere(const std::filesystem::path& path) {
  const std::optional<FileVersion> version = FileVersion::at(path);
  if (!version || is_open_for_reading(*version)) return false;
  const File file = File::open(path, O_RDONLY);
  return is_locked_against(file, LOCK_EX) && !is_locked_against(file, LOCK_SH);
}

Id open_file(const OutputFile& output) {
  const Id access = file_access(/*unnamed=*/true);
  // 1.8's format is the oldest that holds large attributes.
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
  check(H5Pset_alignment(access, least_aligned_bytes, page_bytes));
  const std::filesystem::path path = output.path();
  if (!output.is_copy()) {
    return Id(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation_properties(H5P_FILE_CREATE), access));
  }
  try {
    return Id(H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
  } catch (const Obstacle& obstacle) {
    throw Obstacle(fmt::format("cannot add to it as an HDF5 file: {}", obstacle.what()));
  }
}

/// NetCDF wants a _FillValue of its variable's type, and only a list is written as `string`.
void type_fill_as_string(ArraySpec& spec) {
  const Attribute* fill = find_attribute(spec.attributes, "_FillValue");
  const auto* string = fill != nullptr ? std::get_if<std::string>(&fill->value) : nullptr;
  if (string != nullptr && spec.text && !spec.text->is_characters())
    set_attribute(spec.attributes, {"_FillValue", std::vector{*string}});
}

class FileWriter final : public Writer {
 public:
  FileWriter(const std::filesystem::path& path, const WriteOptions& options, Flavour flavour)
      : output_(path, options, {.seeks = true}),
        target_{.file = output_.file(),
                .flavour = flavour,
                .overwrite = options.overwrite && output_.is_copy(),
                .in_place = options.in_place && output_.is_copy(),
                .warn = options.warn} {
    if (output_.is_copy()) keep_other_writers_out(output_, path, target_.in_place);
    target_.id = locked(target_.file.name(), [&] { return open_file(output_); });
  }

  ~FileWriter() override { let_go(); }

  Intake prepare(const Outline& outline, Losses& losses) override {
    outline_ = &outline;
    locked(target_.file.name(), [&] { refuse_groups_in_classic_model(); });
    adoption_ = Adoption::of(outline, target_, losses);
    if (!adoption_) return Writer::prepare(outline, losses);
    for (const GroupSpec& group : outline.groups) {
      if (group.original == nullptr) add_or_lose(group, losses);
    }
    Intake intake = adoption_->intake();
    for (std::size_t number = 0; number < outline.arrays.size(); ++number) {
      if (!outline.arrays[number].descent) intake.computed.push_back(number);
    }
    return intake;
  }

  bool add_group(const GroupInfo& group) override {
    return locked(target_.context(group.name), [&] {
      const Id id = make_group(target_.id, group.name);
      Attributes attributes = group.attributes;
      const auto is_taken = [&](const Attribute& attribute) {
        return !target_.may_set(id, attribute.name);
      };
      const bool complete = std::erase_if(attributes, is_taken) == 0;
      write_attributes(id, attributes, target_.flavour);
      return complete;
    });
  }

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    if (adoption_ && spec.descent) return adoption_->add_next(fill);
    const bool netcdf = target_.flavour == Flavour::netcdf;
    const bool has_dimensions =
        !spec.axis_names.empty() && (netcdf || spec.is_coordinate || !spec.coordinates.empty());
    ArraySpec own = spec;
    if (netcdf) type_fill_as_string(own);
    if (has_dimensions) {
      locked(target_.context(spec.name), [&] { follow_existing_dimensions(own); });
    } else {
      own.unlimited.clear();
    }
    const auto with_labels = [&](hid_t dataset) {
      write_attributes(dataset, own.attributes, target_.flavour);
      if (!netcdf) write_labels(dataset, spec.axis_names);
    };
    write_dataset(target_, own, {.write_attributes = with_labels}, fill);
    if (!has_dimensions) return;
    own.attributes.clear();
    own.name = locked(target_.context(spec.name), [&] {
      const std::string group = parent_name(spec.name);
      return join_names(group, link_name(make_group(target_.id, group), last_part(spec.name)));
    });
    variables_.push_back(std::move(own));
  }

  void complete() override {
    const std::string context = target_.file.name() + ": cannot write its dimensions";
    Dimensions dimensions(target_.id, target_.flavour);
    locked(context, [&] { dimensions.add_coordinates(variables_); });
    if (adoption_) adoption_->complete(dimensions);
    locked(context, [&] {
      dimensions.attach_by_name(variables_);
      dimensions.write();
      const bool is_whole_file =
          adoption_ && outline_->original.top.empty() && outline_->original.new_top.empty();
      if (target_.flavour == Flavour::netcdf ||
          (is_whole_file && dimensions.flavour() == Flavour::netcdf))
        mark_as_netcdf(target_.id);
    });
    locked(target_.file.name(), [&] { refuse_groups_in_classic_model(); });
  }

  void commit() override {
    locked(target_.file.name() + ": cannot write", [&] { target_.id.close(); });
    let_go();
    output_.commit();
  }

 private:
  void follow_existing_dimensions(ArraySpec& spec) const {
    for (int axis = 0; axis < spec.shape.size() && output_.is_copy(); ++axis) {
      if (spec.axis_names[axis].empty()) continue;
      spec.unlimited[axis] =
          has_unlimited_scale(target_.id, spec, axis).value_or(spec.unlimited[axis]);
    }
  }

  void refuse_groups_in_classic_model() const {
    if (H5Aexists(target_.id, "_nc3_strict") <= 0) return;
    const auto is_in_group = [](const ArraySpec& array) {
      return !parent_name(array.name).empty();
    };
    const auto is_subgroup = [](const GroupSpec& spec) { return !spec.group.name.empty(); };
    if (std::ranges::any_of(outline_->arrays, is_in_group) ||
        std::ranges::any_of(outline_->groups, is_subgroup)) {
      throw Obstacle(
          "it is of NetCDF's classic model, whose readers see no group; give a name without '/'");
    }
  }

  /// Comes before the next of nxa's runs has its turn, which would take this one for another
  /// program.
  void let_go() {
    target_.id = Id();
    if (target_.in_place) flock(output_.file().descriptor(), LOCK_UN);
  }

  OutputFile output_;
  Target target_;
  const Outline* outline_ = nullptr;
  std::unique_ptr<Adoption> adoption_;
  std::vector<ArraySpec> variables_;  // Those that get dimensions by their axes' names.
};

}  // namespace

std::unique_ptr<Writer> create_writer(const std::filesystem::path& path,
                                      const WriteOptions& options) {
  const std::string suffix = lower_case(path.extension().string());
  if (suffix == ".mat") {
    fail("{}: nxa does not write MATLAB files; write a .h5 file, which MATLAB's h5read opens",
         path.string());
  }
  WriteOptions safe = options;
  if (options.in_place && is_read_elsewhere(path)) safe.in_place = false;
  return std::make_unique<FileWriter>(path, safe,
                                      has_netcdf_suffix(path) ? Flavour::netcdf : Flavour::plain);
}

bool has_netcdf_suffix(const std::filesystem::path& path) {
  const std::string suffix = lower_case(path.extension().string());
  return suffix == ".nc" || suffix == ".nc4";
}

SinkTraits sink_traits(const ArraySpec& spec) { return {.chunks = chunks_for(spec)}; }

}  // namespace nxa::hdf5
