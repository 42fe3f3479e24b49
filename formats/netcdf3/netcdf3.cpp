#include "formats/netcdf3/netcdf3.hpp"

#include <map>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "formats/format/name_list.hpp"
#include "formats/netcdf3/source.hpp"

namespace nxa::netcdf3 {
namespace {

class ClassicReader final : public Reader {
 public:
  ClassicReader(std::shared_ptr<InputFile> file, ReadOptions options)
      : file_(std::move(file)), options_(std::move(options)), header_(read_header(*file_)) {
    if (options_.list_only) {
      file_->read_to_end();
    } else {
      file_->spool();
    }
    try {
      records_ = place_variables(header_, file_->size());
      for (const VariableEntry& variable : header_.variables) add_name(variable);
    } catch (const Error&) {
      rethrow_in(file_->name());
    }
  }

  Contents list(const std::string& name) override {
    Contents contents;
    std::vector<std::string_view> stored_names;
    for (const auto& [array, variable] : by_name_) {
      if (!is_within(array, name)) continue;
      stored_names.push_back(variable->name);
      try {
        contents.arrays.push_back(describe(array, *variable));
      } catch (const Error& error) {
        contents.unsupported.push_back({array, error.message(), !variable->is_characters});
      }
    }
    complete_listing(contents, name, name.empty() ? header_.attributes : Attributes());
    warn_of_cleaned(file_->name(), stored_names, options_);
    return contents;
  }

  std::optional<OpenArray> open(const std::string& name) override {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return std::nullopt;
    OpenArray array;
    try {
      array.info = describe(name, *found->second);
    } catch (const Error&) {
      rethrow_in(label_of(file_->name(), name));
    }
    array.source = open_source(file_, *found->second, records_, array.info);
    return array;
  }

 private:
  void add_name(const VariableEntry& variable) {
    const std::string name = clean_name(variable.name);
    if (name.empty()) fail_damaged("one of its variables has no name");
    if (!by_name_.emplace(name, &variable).second) {
      fail_damaged("two of its variables are named '{}'", name);
    }
  }

  /// Throws Error past the limits of a layout.
  [[nodiscard]] ArrayInfo describe(const std::string& name, const VariableEntry& variable) const {
    if (std::ssize(variable.dimensions) > max_rank) {
      fail("{} axes, which are past the limit of {}", variable.dimensions.size(), max_rank);
    }
    ArrayInfo info{
        .name = name,
        .dtype = variable.is_characters ? Dtype::int64 : variable.dtype,
        .stored_bytes = variable.slab_bytes * (variable.has_records ? records_.count : 1),
        .attributes = variable.attributes,
        .is_netcdf = true};
    if (variable.is_characters) info.text = Text{.is_bytes = true, .width = 1};
    Dims shape;
    for (const std::size_t number : variable.dimensions) {
      const Dimension& dimension = header_.dimensions[number];
      shape.push_back(dimension.length > 0 ? dimension.length : records_.count);
      info.axis_names.push_back(dimension.name);
      info.unlimited.push_back(dimension.length == 0);
    }
    info.layout = Layout(shape);
    return info;
  }

  std::shared_ptr<InputFile> file_;
  ReadOptions options_;
  Header header_;
  Records records_;
  std::map<std::string, const VariableEntry*> by_name_;
};

}  // namespace
}  // namespace nxa::netcdf3

namespace nxa {

const Format netcdf3_format{
    .name = "netcdf3",
    .suffixes = {".nc", ".cdf"},
    .has_names = true,
    .has_attributes = true,
    .has_text = true,
    .probe = netcdf3::has_magic,
    .open = [](const std::shared_ptr<InputFile>& file,
               const ReadOptions& options) -> std::unique_ptr<Reader> {
      return std::make_unique<netcdf3::ClassicReader>(file, options);
    },
};

}  // namespace nxa
