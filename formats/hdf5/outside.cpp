#include "formats/hdf5/outside.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <map>
#include <set>

#include "array/axes.hpp"
#include "base/text.hpp"
#include "formats/elements/chunked_source.hpp"
#include "formats/hdf5/filters.hpp"
#include "formats/hdf5/storage.hpp"
#include "formats/hdf5/stored_chunks.hpp"

namespace nxa::hdf5 {
namespace {

constexpr int deepest_virtual_nesting = 16;

// Over so few files the library is quicker than a VirtualReader, and takes little memory.
constexpr std::size_t most_files_for_library = 32;

// Descriptors that the rest of a run may need.
constexpr std::size_t spare_descriptors = 64;

/// A source's name, in which "%b" stands for a block's number and "%%" for '%'.
struct NamePattern {
  std::string text;

  [[nodiscard]] std::string name(std::int64_t block) const {
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool escaped = text[i] == '%' && i + 1 < text.size();
      if (escaped) ++i;
      result += escaped && text[i] == 'b' ? std::to_string(block) : text.substr(i, 1);
    }
    return result;
  }

  [[nodiscard]] bool numbered() const { return name(0) != name(1); }
};

void examine_raw_files(const Object& dataset, hid_t properties) {
  const int count = check(H5Pget_external_count(properties));
  if (count == 0) return;
  std::uint64_t needed =
      product(shape_of(Id(H5Dget_space(dataset.id)))) * H5Tget_size(Id(H5Dget_type(dataset.id)));
  for (int i = 0; i < count && needed > 0; ++i) {
    char name[PATH_MAX + 1] = "";
    off_t offset = 0;
    hsize_t size = 0;
    check(H5Pget_external(properties, i, PATH_MAX, name, &offset, &size));
    const std::optional<std::int64_t> has = dataset.file->raw_file_size(name);
    if (!has) throw Obstacle(fmt::format("data in the missing file '{}'", name));
    const std::uint64_t used = std::min<std::uint64_t>(size, needed);
    if (std::uint64_t(*has) < offset + used) {
      throw Obstacle(fmt::format("data in '{}', which is cut off: it has {} bytes, but needs {}",
                                 name, *has, offset + used),
                     Obstacle::Kind::damage);
    }
    needed -= used;
  }
}

bool can_grow(const Object& dataset) {
  std::array<hsize_t, H5S_MAX_RANK> most{};
  check(H5Sget_simple_extent_dims(Id(H5Dget_space(dataset.id)), nullptr, most.data()));
  return std::ranges::count(most, H5S_UNLIMITED) > 0;
}

class Examination {
 public:
  explicit Examination(bool decodes_sources) : decodes_sources_(decodes_sources) {}

  OutsideData run(const Object& dataset) {
    examine(dataset, Id(H5Dget_create_plist(dataset.id)), 0);
    if (has_remote_sources_ && (!can_follow_mappings_ || can_grow(dataset))) {
      throw Obstacle("a nested or growing virtual dataset over remote files");
    }
    if (can_follow_mappings_ && (has_remote_sources_ || has_raw_sources_ || found_.filtered ||
                                 files_.size() > most_files_for_library)) {
      std::ranges::stable_sort(found_.mappings, {}, &Mapping::number);
      return std::move(found_);
    }
    found_.mappings.clear();
    // The library looks for their files in the wrong folder, or takes such a source for missing.
    if (has_raw_sources_) {
      throw Obstacle("a nested or growing virtual dataset over files of raw data");
    }

    // The library keeps every source open, and takes one that it cannot open for a missing one.
    rlimit limit{};
    if (!files_.empty() && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
        files_.size() + spare_descriptors > limit.rlim_cur) {
      throw Obstacle(fmt::format("a virtual dataset over {} files, which needs `ulimit -n {}`",
                                 files_.size(), files_.size() + spare_descriptors));
    }
    return std::move(found_);
  }

 private:
  using Numbers = std::vector<std::size_t>;

  void examine(const Object& dataset, hid_t properties, int depth) {
    examine_raw_files(dataset, properties);
    const bool is_virtual = H5Pget_layout(properties) == H5D_VIRTUAL;
    if ((is_virtual || depth > 0) && is_large(dataset.id, 1)) {
      throw Obstacle(fmt::format("a virtual dataset with elements of more than the limit of {}",
                                 size_text(large_chunk_bytes)));
    }
    if (!is_virtual) return;
    if (depth > 0) can_follow_mappings_ = false;
    if (depth == deepest_virtual_nesting) {
      throw Obstacle(fmt::format("virtual datasets in a loop, or over {} deep", depth));
    }
    std::size_t count = 0;
    check(H5Pget_virtual_count(properties, &count));
    std::map<std::pair<std::string, std::string>, Numbers> sources;
    for (std::size_t i = 0; i < count; ++i) {
      const auto text = [&](auto get) {
        return get_text([&](char* to, std::size_t size) { return get(properties, i, to, size); });
      };
      sources[{text(H5Pget_virtual_filename), text(H5Pget_virtual_dsetname)}].push_back(i);
    }
    for (const auto& [names, numbers] : sources) {
      examine_mappings(dataset, properties, {names.first}, {names.second}, numbers, depth + 1);
    }
  }

  /// The mappings `numbers` all have these names.
  void examine_mappings(const Object& dataset, hid_t properties, const NamePattern& file,
                        const NamePattern& name, const Numbers& numbers, int depth) {
    // The library opens no file beside a remote one, and would take its elements for missing.
    has_remote_sources_ =
        has_remote_sources_ || (dataset.file->input()->is_remote() && file.text != ".");
    const auto follow = [&](std::optional<std::int64_t> block) {
      Mapping mapping{file.name(block.value_or(0)), name.name(block.value_or(0)), 0, block};
      const std::optional<Object> source = open_source(dataset, mapping.file, mapping.dataset);
      if (!source) return false;
      if (!examined_.contains(source->identity())) examine_source(*source, depth);
      for (const std::size_t number : numbers) {
        mapping.number = number;
        can_follow_mappings_ = can_follow_mappings_ && measure(mapping, properties, *source);
        if (can_follow_mappings_) found_.mappings.push_back(mapping);
      }
      return true;
    };
    if (file.numbered() || name.numbered()) {
      // Such a dataset ends before its first missing source.
      std::int64_t block = 0;
      while (follow(block)) ++block;
    } else if (!follow(std::nullopt)) {
      throw Obstacle(fmt::format("a virtual dataset whose source '{}:{}' is missing", file.name(0),
                                 name.name(0)));
    }
  }

  static std::optional<Object> open_source(const Object& dataset, const std::string& file_name,
                                           const std::string& name) {
    const auto file = file_name == "." ? dataset.file : dataset.file->open_linked(file_name);
    if (!file) return std::nullopt;
    // Opening checks that only of a file that the library does not have open already.
    if (haddr_t end = 0; file != dataset.file && H5Fget_eoa(file->id(), &end) >= 0 &&
                         end > haddr_t(file->input()->size())) {
      throw Obstacle(fmt::format("its source '{}' is cut off: it has {} bytes, but needs {}",
                                 file_name, file->input()->size(), end));
    }
    std::optional<Object> source;
    try {
      source = follow_path(root_of(file), name);
    } catch (const BrokenLink&) {
      return std::nullopt;
    }
    return source && source->is_dataset() ? source : std::nullopt;
  }

  void examine_source(const Object& source, int depth) {
    const Id properties(H5Dget_create_plist(source.id));
    const Filters filters(properties);
    filters.require_in_library();
    has_raw_sources_ = has_raw_sources_ || H5Pget_external_count(properties) > 0;
    found_.filtered = found_.filtered || !filters.empty();
    if (decodes_sources_ && !filters.empty()) {
      find_damage_in_source(source, Id(H5Dget_space(source.id)));
    }
    found_.compressed = found_.compressed || !filters.compression().empty();
    if (const Dims chunk = chunk_of(properties);
        (found_.chunk.empty() || product(chunk) > product(found_.chunk)) &&
        !exceeds_storage(source, product(chunk))) {
      found_.chunk = chunk;
    }
    examine(source, properties, depth);
    examined_.insert(source.identity());
    files_.insert(source.file->identity());
  }

  bool decodes_sources_;
  OutsideData found_;
  bool can_follow_mappings_ = true;
  bool has_raw_sources_ = false;
  bool has_remote_sources_ = false;
  std::set<Object::Identity> examined_;
  std::set<std::array<std::uint64_t, 2>> files_;
};

}  // namespace

OutsideData examine_outside_data(const Object& dataset) {
  return Examination(/*decodes_sources=*/false).run(dataset);
}

void find_damage_in_sources(const Object& dataset) {
  Examination(/*decodes_sources=*/true).run(dataset);
}

}  // namespace nxa::hdf5
