#include "formats/safetensors/header.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "attributes/json_text.hpp"
#include "attributes/json_value.hpp"
#include "base/fail.hpp"
#include "kernels/unaligned.hpp"

namespace nxa::safetensors {
namespace {

constexpr std::int64_t length_bytes = 8;
constexpr std::string_view note_prefix = "nxa:dtype:";

struct Type {
  std::string_view name;
  int bits;
  std::optional<Dtype> dtype;
  std::optional<Dtype> narrow;  ///< The dtype that is widened to it.
};

constexpr Type types[] = {
    {"BOOL", 8, Dtype::boolean, Dtype::bit},
    {"U8", 8, Dtype::uint8, Dtype::uint4},
    {"I8", 8, Dtype::int8, Dtype::int4},
    {"U16", 16, Dtype::uint16},
    {"I16", 16, Dtype::int16},
    {"U32", 32, Dtype::uint32},
    {"I32", 32, Dtype::int32},
    {"U64", 64, Dtype::uint64},
    {"I64", 64, Dtype::int64},
    {"F16", 16, Dtype::float16},
    {"BF16", 16, Dtype::bfloat16},
    {"F32", 32, Dtype::float32},
    {"F64", 64, Dtype::float64},
    {"C64", 64, Dtype::complex64},
    {"F8_E4M3", 8, Dtype::float8_e4m3fn},
    {"F8_E5M2", 8, Dtype::float8_e5m2},
    {"F4", 4, Dtype::float4_e2m1fn},
    {"F8_E8M0", 8},
    {"F8_E4M3FNUZ", 8},
    {"F8_E5M2FNUZ", 8},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
};

Type type_named(std::string_view name) {
  const Type* type = std::ranges::find(types, name, &Type::name);
  return type == std::end(types) ? Type{} : *type;
}

std::string note_key(const Tensor& tensor) { return std::string(note_prefix) + tensor.name; }

std::uint64_t stated_length(std::string_view start) {
  return load_unaligned<std::uint64_t>(reinterpret_cast<const std::byte*>(start.data()));
}

/// What the header says of one tensor, gathered from the values in its entry.
class Entry {
 public:
  /// `depth` is 0 for the entry itself.
  void take(const JsonValue& value, int depth) {
    if (depth == 0) {
      value.require(JsonValue::Type::object);
    } else if (depth == 1) {
      begin_member(value);
    } else if (member_ == Member::shape) {
      shape_->push_back(value.extent("shape"));
    } else if (member_ == Member::range) {
      range_->push_back(value.integer());
    }
  }

  /// Fills in all but the name, and is then ready for the next entry.
  void complete(Tensor& tensor) {
    if (!range_) fail_damaged("it has no 'data_offsets'");
    const Dims& range = *range_;
    if (range.size() != 2 || range[0] < 0 || range[1] < range[0]) {
      fail_damaged("its data_offsets are not a start and an end");
    }
    if (!type_) fail_damaged("it has no 'dtype'");
    if (!shape_) fail_damaged("it has no 'shape'");
    check_shape(*shape_);
    tensor.type = *std::exchange(type_, std::nullopt);
    tensor.shape = *std::exchange(shape_, std::nullopt);
    tensor.offset = range[0];
    tensor.bytes = range[1] - range[0];
    range_.reset();
    const int element_bits = bits_of_type(tensor.type);
    const std::int64_t bits = product(tensor.shape) * element_bits;
    if (element_bits != 0 && (bits % 8 != 0 || bits / 8 != tensor.bytes)) {
      fail_damaged("its {} bytes do not fit {} of shape {}", tensor.bytes, tensor.type,
                   tensor.shape);
    }
  }

 private:
  enum class Member { shape, range, other };

  void begin_member(const JsonValue& value) {
    member_ = Member::other;
    if (value.type() == JsonValue::Type::null) return;
    if (value.key() == "dtype") {
      type_ = value.string();
    } else if (value.key() == "shape") {
      value.require(JsonValue::Type::list);
      member_ = Member::shape;
      shape_ = Dims();
    } else if (value.key() == "data_offsets") {
      value.require(JsonValue::Type::list);
      member_ = Member::range;
      range_ = Dims();
    }
  }

  std::optional<std::string> type_;
  std::optional<Dims> shape_;
  std::optional<Dims> range_;
  Member member_ = Member::other;
};

/// A header may have a million tensors, so this builds no tree.
class HeaderScan {
 public:
  explicit HeaderScan(std::string_view json) : json_(json) {
    constexpr std::size_t short_entry_bytes = 64;
    constexpr std::size_t most_expected = 1 << 16;
    header_.tensors.reserve(std::min(json.size() / short_entry_bytes, most_expected));
  }

  Header run() {
    try {
      scan_json(json_, [this](const JsonValue& value, int depth) { take(value, depth); });
      end_entry();
    } catch (const Error&) {
      scan_json(json_, [](const JsonValue&, int) {});  // A fault of the JSON itself comes first.
      if (!in_tensor_) throw;
      rethrow_in(fmt::format("the tensor '{}'", header_.tensors.back().name));
    }
    if (has_nested_metadata_) read_nested_metadata();
    return std::move(header_);
  }

 private:
  void take(const JsonValue& value, int depth) {
    if (depth == 0) return value.require(JsonValue::Type::object);
    if (depth == 1) begin_entry(value);
    if (in_tensor_) return entry_.take(value, depth - 1);
    if (depth != 2) return;
    header_.metadata[std::string(value.key())] = value.text();
    has_nested_metadata_ |=
        value.type() == JsonValue::Type::list || value.type() == JsonValue::Type::object;
  }

  void begin_entry(const JsonValue& value) {
    end_entry();
    in_tensor_ = value.key() != metadata_key;
    if (in_tensor_) {
      header_.tensors.emplace_back().name = value.key();
      return;
    }
    if (value.type() != JsonValue::Type::null) value.require(JsonValue::Type::object);
    header_.metadata.clear();
    has_nested_metadata_ = false;
  }

  void end_entry() {
    if (in_tensor_) entry_.complete(header_.tensors.back());
  }

  /// The format allows only text there, but some writers do not keep to that.
  void read_nested_metadata() {
    for (const JsonValue& entry : parse_json(json_).at(metadata_key).members()) {
      const bool is_text = entry.type() == JsonValue::Type::string;
      header_.metadata[std::string(entry.key())] = is_text ? entry.string() : json_text(entry);
    }
  }

  std::string_view json_;
  Header header_;
  Entry entry_;
  bool in_tensor_ = false;
  bool has_nested_metadata_ = false;
};

bool has_notes(const Metadata& metadata) {
  const auto first = metadata.lower_bound(std::string(note_prefix));
  return first != metadata.end() && first->first.starts_with(note_prefix);
}

void take_notes(Header& header) {
  if (!has_notes(header.metadata)) return;
  for (Tensor& tensor : header.tensors) {
    // A program that changed the tensor's type may have kept the note.
    const auto note = header.metadata.extract(note_key(tensor));
    const std::optional<Dtype> narrow = type_named(tensor.type).narrow;
    if (note && narrow && note.mapped() == name_of(*narrow)) tensor.narrow = narrow;
  }
}

void put_notes(const std::vector<Tensor>& tensors, Metadata& metadata) {
  const bool had_notes = has_notes(metadata);
  for (const Tensor& tensor : tensors) {
    if (had_notes) metadata.erase(note_key(tensor));
    if (tensor.narrow) metadata[note_key(tensor)] = name_of(*tensor.narrow);
  }
}

Header parse_header(std::string_view json) {
  Header header = HeaderScan(json).run();
  take_notes(header);
  const auto place = [](const Tensor& tensor) { return std::pair(tensor.offset, tensor.bytes); };
  if (!std::ranges::is_sorted(header.tensors, {}, place)) {
    std::ranges::stable_sort(header.tensors, {}, place);
  }
  return header;
}

/// Starts a member of the object that `json` ends within.
void append_key(std::string& json, std::string_view key) {
  if (json.back() != '{') json += ',';
  append_json_string(json, key);
  json += ':';
}

void append_integers(std::string& json, std::span<const std::int64_t> numbers) {
  json += '[';
  for (const std::int64_t number : numbers) {
    if (json.back() != '[') json += ',';
    const fmt::format_int digits(number);
    json.append(digits.data(), digits.size());
  }
  json += ']';
}

void check_tiling(const Header& header, std::int64_t file_bytes) {
  std::int64_t end = 0;
  for (const Tensor& tensor : header.tensors) {
    if (tensor.offset != end) {
      fail_damaged("the tensor '{}' starts at byte {} of the data, but the one before ends at {}",
                   tensor.name, tensor.offset, end);
    }
    end += tensor.bytes;
  }
  const std::int64_t data_bytes = file_bytes - header.data_offset;
  if (end > data_bytes) {
    fail_damaged("the file is cut off: it has {} bytes of data, but needs {}", data_bytes, end);
  }
  if (end < data_bytes) fail_damaged("{} bytes follow the last tensor", data_bytes - end);
}

}  // namespace

std::optional<Dtype> dtype_of(std::string_view type) { return type_named(type).dtype; }

int bits_of_type(std::string_view type) { return type_named(type).bits; }

Tensor make_tensor(const std::string& name, Dtype dtype, const Dims& shape) {
  const auto holds_it = [&](const Type& type) {
    return type.dtype == dtype || type.narrow == dtype;
  };
  const Type* type = std::ranges::find_if(types, holds_it);
  if (type == std::end(types)) {
    fail("safetensors has no {}; use cast(complex64), or write npz, HDF5 or Zarr", dtype);
  }
  const std::int64_t bits = product(shape) * type->bits;
  if (bits % 8 != 0) {
    fail("safetensors holds {} only in pairs, and shape {} has an odd count; use cast({})", dtype,
         shape, Dtype::float8_e4m3fn);
  }
  if (name == metadata_key) fail("safetensors keeps that name for its metadata; choose another");
  return {.name = name,
          .type = std::string(type->name),
          .shape = shape,
          .bytes = bits / 8,
          .narrow = type->dtype == dtype ? std::nullopt : type->narrow};
}

bool has_header(InputFile& file) {
  const std::string start = file.peek(0, length_bytes + 2);
  return std::ssize(start) == length_bytes + 2 && stated_length(start) <= UINT32_MAX &&
         start[length_bytes] == '{' &&
         std::string_view("\"} \t\r\n").find(start.back()) != start.npos;
}

Header read_header(InputFile& file) {
  file.reach(length_bytes);
  const std::uint64_t length = stated_length(file.peek(0, length_bytes));
  try {
    if (length > std::uint64_t(file.size() - length_bytes)) {
      fail_damaged(
          "the file is cut off, or not safetensors: it has {} bytes, but its header "
          "claims {}",
          file.size(), length);
    }
    check_json_size(std::int64_t(length));
    Header header = parse_header(file.peek(length_bytes, std::int64_t(length)));
    header.data_offset = length_bytes + std::int64_t(length);
    check_tiling(header, file.size());
    return header;
  } catch (const Error&) {
    rethrow_in(file.name());
  }
}

std::string header_bytes(const std::vector<Tensor>& tensors, Metadata metadata) {
  put_notes(tensors, metadata);
  std::string json = "{";
  if (!metadata.empty()) {
    append_key(json, metadata_key);
    json += '{';
    for (const auto& [key, value] : metadata) {
      append_key(json, key);
      append_json_string(json, value);
    }
    json += '}';
  }
  for (const Tensor& tensor : tensors) {
    append_key(json, tensor.name);
    json += R"({"dtype":)";
    append_json_string(json, tensor.type);
    json += R"(,"shape":)";
    append_integers(json, tensor.shape);
    json += R"(,"data_offsets":)";
    append_integers(json, std::array{tensor.offset, tensor.offset + tensor.bytes});
    json += '}';
  }
  json += '}';
  json.resize(ceil_div(std::ssize(json), length_bytes) * length_bytes, ' ');
  if (std::ssize(json) > max_json_bytes) {
    fail("the header would have {} bytes, past the format's limit of {}; give {}", json.size(),
         max_json_bytes, Setting::shard_size);
  }
  const std::uint64_t length = json.size();
  json.insert(0, reinterpret_cast<const char*>(&length), length_bytes);
  return json;
}

}  // namespace nxa::safetensors
