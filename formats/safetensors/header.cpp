#include "formats/safetensors/header.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "formats/format/json_value.hpp"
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

Tensor parse_tensor(const JsonValue& entry) try {
  const std::vector<JsonValue>& range = entry.at("data_offsets").list();
  if (range.size() != 2 || range[0].integer() < 0 || range[1].integer() < range[0].integer()) {
    fail_damaged("its data_offsets are not a start and an end");
  }
  Tensor tensor{.name = entry.key,
                .type = entry.at("dtype").string(),
                .shape = entry.at("shape").shape(),
                .offset = range[0].integer(),
                .bytes = range[1].integer() - range[0].integer()};
  const std::int64_t bits = product(tensor.shape) * bits_of_type(tensor.type);
  if (bits_of_type(tensor.type) != 0 && (bits % 8 != 0 || bits / 8 != tensor.bytes)) {
    fail_damaged("its {} bytes do not fit {} of shape {}", tensor.bytes, tensor.type, tensor.shape);
  }
  return tensor;
} catch (const Error&) {
  rethrow_in(fmt::format("the tensor '{}'", entry.key));
}

Header parse_header(const JsonValue& json) {
  Header header;
  for (const JsonValue& entry : json.members()) {
    if (entry.key != metadata_key) header.tensors.push_back(parse_tensor(entry));
  }
  if (const JsonValue* metadata = json.find(metadata_key)) {
    for (const JsonValue& entry : metadata->members()) {
      const bool is_text = entry.type == JsonValue::Type::string;
      header.metadata[entry.key] = is_text ? entry.text : json_text(entry);
    }
  }
  for (Tensor& tensor : header.tensors) {
    // A program that changed the tensor's type may have kept the note.
    const auto note = header.metadata.extract(note_key(tensor));
    const std::optional<Dtype> narrow = type_named(tensor.type).narrow;
    if (note && narrow && note.mapped() == name_of(*narrow)) tensor.narrow = narrow;
  }
  std::ranges::stable_sort(header.tensors, {}, [](const Tensor& tensor) {
    return std::pair(tensor.offset, tensor.bytes);
  });
  return header;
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
    Header header = parse_header(parse_json(file, length_bytes, std::int64_t(length)));
    header.data_offset = length_bytes + std::int64_t(length);
    check_tiling(header, file.size());
    return header;
  } catch (const Error&) {
    rethrow_in(file.name());
  }
}

std::string header_bytes(const std::vector<Tensor>& tensors, Metadata metadata) {
  std::vector<std::string> members;
  for (const Tensor& tensor : tensors) {
    members.push_back(fmt::format(R"({}:{{"dtype":{},"shape":[{}],"data_offsets":[{},{}]}})",
                                  to_json(tensor.name), to_json(tensor.type),
                                  fmt::join(tensor.shape, ","), tensor.offset,
                                  tensor.offset + tensor.bytes));
    metadata.erase(note_key(tensor));
    if (tensor.narrow) metadata[note_key(tensor)] = name_of(*tensor.narrow);
  }
  std::vector<std::string> entries;
  for (const auto& [key, value] : metadata) entries.push_back(to_json(key) + ':' + to_json(value));
  if (!entries.empty()) {
    members.insert(members.begin(),
                   fmt::format(R"("{}":{{{}}})", metadata_key, fmt::join(entries, ",")));
  }

  std::string json = fmt::format("{{{}}}", fmt::join(members, ","));
  json.resize(ceil_div(std::ssize(json), length_bytes) * length_bytes, ' ');
  if (std::ssize(json) > max_json_bytes) {
    fail("the header would have {} bytes, past the format's limit of {}; give {}", json.size(),
         max_json_bytes, Setting::shard_size);
  }
  const std::uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + json;
}

}  // namespace nxa::safetensors
