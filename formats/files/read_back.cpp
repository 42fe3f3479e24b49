#include "formats/files/read_back.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

struct ArrayType {
  Dtype dtype{};
  Dims shape;

  friend bool operator==(const ArrayType&, const ArrayType&) = default;
};

using ArrayTypes = std::map<std::string, ArrayType>;

ArrayType array_type(const ArrayInfo& info) { return {info.dtype, info.layout.shape()}; }

void read_last_chunk(Source& source) {
  const Dims shape = source.traits().layout.shape();
  if (product(shape) == 0) return;
  Box box = whole_box(Dims::filled(shape.size(), 1));
  // A deflated member of an npz file has no chunks: its end costs as much as all of it.
  if (!source.traits().sequential) {
    for (int axis = 0; axis < shape.size(); ++axis) box.start[axis] = shape[axis] - 1;
  }
  alignas(double) std::array<std::byte, 2 * sizeof(double)> element{};
  source.read(box, dense_block(element.data(), source.traits().dtype, box.count));
}

/// Nothing if the array is as it should be.
std::optional<std::string> fault_of(Reader& reader, const std::string& name,
                                    const ArrayType& wanted) try {
  const std::optional<OpenArray> array = reader.open(name);
  if (!array) return fmt::format("'{}' is missing", printable(name));
  if (const ArrayType found = array_type(array->info); found != wanted) {
    return fmt::format("'{}' is {} {} instead of {} {}", printable(name), found.dtype, found.shape,
                       wanted.dtype, wanted.shape);
  }
  read_last_chunk(*array->source);
  return std::nullopt;
} catch (const Error& error) {
  return error.what();
}

/// An array may open by its name, and yet be missed by a listing that fails at a group above it.
void check_groups(Reader& reader, const ArrayTypes& arrays) {
  std::set<std::string> groups;
  for (const auto& [name, type] : arrays) {
    for (std::string group = parent_name(name); groups.insert(group).second;) {
      std::ignore = reader.open(group);
      group = parent_name(group);
    }
  }
}

/// The entry for `name`, or else for the nearest name above it; null if there is none.
const ArrayType* at_or_above(const ArrayTypes& types, std::string name) {
  while (!types.contains(name) && !name.empty()) name = parent_name(name);
  const auto found = types.find(name);
  return found != types.end() ? &found->second : nullptr;
}

/// Whether `name`, or a name above it, is an array of that type.
bool leads_to(Reader& reader, std::string name, const ArrayType& type) {
  while (!name.empty() && fault_of(reader, name, type)) name = parent_name(name);
  return !name.empty();
}

/// `written` has the arrays that the run gave to `fresh`.
void check_kept(Reader& fresh, Reader& old, const std::vector<ArrayInfo>& old_arrays,
                const ArrayTypes& written) {
  std::vector<std::pair<ArrayType, ArrayType>> replaced;  // What an array was, and what it is.
  for (const ArrayInfo& array : old_arrays) {
    const ArrayType* successor = at_or_above(written, array.name);
    if (successor != nullptr) replaced.emplace_back(array_type(array), *successor);
  }
  for (const ArrayInfo& array : old_arrays) {
    if (at_or_above(written, array.name) != nullptr) continue;
    const ArrayType type = array_type(array);
    const std::optional<std::string> fault = fault_of(fresh, array.name, type);
    if (!fault || fault_of(old, array.name, type)) continue;
    // A link to an array that was replaced changes with it.
    const auto explains_it = [&](const auto& change) {
      return change.first == type && leads_to(fresh, array.name, change.second);
    };
    if (std::ranges::none_of(replaced, explains_it)) throw Error(*fault);
  }
}

class CheckedWriter final : public Writer {
 public:
  CheckedWriter(const Format& format, const std::filesystem::path& path, WriteOptions options)
      : format_(format), name_(path.string()) {
    options.check_replacement = [this](const Replacement& replacement) { check(replacement); };
    writer_ = format.create(path, options);
  }

  Intake prepare(const Outline& outline, Losses& losses) override {
    outline_ = &outline;
    return writer_->prepare(outline, losses);
  }

  void add_array(const ArraySpec& spec, const std::function<void(Sink&)>& fill) override {
    writer_->add_array(spec, fill);
  }

  void complete() override { writer_->complete(); }
  void commit() override { writer_->commit(); }

 private:
  [[nodiscard]] std::unique_ptr<Reader> open(const std::filesystem::path& path) const {
    return format_.open(std::make_shared<InputFile>(path), {.dtype = outline_->original.dtype});
  }

  void check(const Replacement& replacement) const try {
    const std::size_t prefix = replacement.group.empty() ? 0 : replacement.group.size() + 1;
    ArrayTypes written;
    for (const ArraySpec& spec : outline_->arrays) {
      written[spec.name.substr(std::min(prefix, spec.name.size()))] = {
          spec.dtype, spec.view ? spec.view->shape() : spec.shape};
    }
    const std::unique_ptr<Reader> fresh = open(replacement.fresh);
    for (const auto& [name, type] : written) {
      if (const auto fault = fault_of(*fresh, name, type)) throw Error(*fault);
    }
    if (!replacement.added_to) return check_groups(*fresh, written);

    std::unique_ptr<Reader> old;
    std::vector<ArrayInfo> old_arrays;
    try {
      old = open(*replacement.added_to);
      old_arrays = old->list("").arrays;
      check_groups(*old, written);
    } catch (const Error&) {
      return;  // What did not read before is not the new file's fault.
    }
    check_groups(*fresh, written);
    check_kept(*fresh, *old, old_arrays, written);
  } catch (const Error& error) {
    std::string_view cause = error.what();
    if (cause.starts_with(replacement.fresh.native())) {
      cause.remove_prefix(replacement.fresh.native().size());
      cause.remove_prefix(std::min(cause.find_first_not_of(":/ "), cause.size()));
    }
    fail("{}: what was written does not read back, so the old one stays: {}", name_, cause);
  }

  const Format& format_;
  std::string name_;
  const Outline* outline_ = nullptr;
  std::unique_ptr<Writer> writer_;
};

}  // namespace

std::unique_ptr<Writer> create_checked(const Format& format, const std::filesystem::path& path,
                                       WriteOptions options) {
  const bool describes_itself = format.probe != nullptr;
  if (!describes_itself) return format.create(path, options);
  return std::make_unique<CheckedWriter>(format, path, std::move(options));
}

}  // namespace nxa
