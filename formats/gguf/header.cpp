#include "formats/gguf/header.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <utility>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "attributes/attributes.hpp"
#include "attributes/json_text.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/storage/byte_cursor.hpp"
#include "kernels/copy.hpp"
#include "nxa/access.hpp"

namespace nxa::gguf {
namespace {

constexpr std::uint64_t max_entries = 1'000'000;  // Of the tensors, and of the keys.
constexpr std::int64_t max_header_bytes = 1 << 30;
constexpr int max_list_depth = 16;
constexpr std::int64_t longest_held_list = 16 << 10;

/// By their codes. The two without a dtype are strings and lists.
constexpr std::array<std::optional<Dtype>, 13> value_types{
    Dtype::uint8,  Dtype::int8,    Dtype::uint16,  Dtype::int16, Dtype::uint32,
    Dtype::int32,  Dtype::float32, Dtype::boolean, std::nullopt, std::nullopt,
    Dtype::uint64, Dtype::int64,   Dtype::float64};
constexpr std::uint32_t string_code = 8;
constexpr std::uint32_t list_code = 9;

struct Dialect {
  bool big_endian = false;
  bool has_short_counts = false;  ///< Version 1 has 32 bits where the later ones have 64.
};

class FieldReader {
 public:
  FieldReader(InputFile& file, std::int64_t start, Dialect dialect)
      : cursor_(file, start, file.size(), file.name()), dialect_(dialect) {}

  [[nodiscard]] std::int64_t position() const { return cursor_.position(); }

  template <class Number>
  [[nodiscard]] Number number() {
    return cursor_.number<Number>(dialect_.big_endian);
  }

  [[nodiscard]] std::uint64_t extent() {
    return dialect_.has_short_counts ? number<std::uint32_t>() : number<std::uint64_t>();
  }

  /// Of items that follow, and take at least `width` bytes each.
  [[nodiscard]] std::int64_t count(int width = 1) {
    const std::uint64_t items = extent();
    cursor_.require(items, width);
    if (position() + std::int64_t(items) * width > max_header_bytes) {
      fail("{}: its header passes the limit of {}", cursor_.name(), size_text(max_header_bytes));
    }
    return std::int64_t(items);
  }

  [[nodiscard]] std::string string() { return std::string(cursor_.take(count())); }

  [[nodiscard]] std::uint32_t value_code() {
    const auto code = number<std::uint32_t>();
    if (code < value_types.size()) return code;
    fail_damaged("{}: its metadata has a value of the unknown type {}", cursor_.name(), code);
  }

  /// Passes over `times` values, and checks all that reading them would.
  void skip(std::uint32_t code, std::int64_t times = 1, int depth = 0) {
    if (value_types[code]) return cursor_.skip(times * width_of(*value_types[code]));
    if (depth > max_list_depth) {
      fail("{}: its lists are nested deeper than the limit of {}", cursor_.name(), max_list_depth);
    }
    for (; times > 0; --times) {
      if (code == string_code) {
        cursor_.skip(count());
      } else {
        const std::uint32_t of_items = value_code();
        skip(of_items, count(least_bytes(of_items)), depth + 1);
      }
    }
  }

  /// One that skip() has checked. Lists of lists are JSON.
  [[nodiscard]] Attribute::Value value(std::uint32_t code, int depth = 0) {
    if (value_types[code]) return numbers(*value_types[code], {});
    if (code == string_code) return string();
    // The file may have changed since.
    if (depth > max_list_depth) fail_changed(cursor_.name());
    const std::uint32_t of_items = value_code();
    const std::int64_t length = count(least_bytes(of_items));
    if (value_types[of_items]) return numbers(*value_types[of_items], {length});
    std::vector<std::string> items(length);
    for (std::string& item : items) {
      item = of_items == string_code ? string() : to_json(value(list_code, depth + 1));
    }
    if (of_items == string_code) return items;
    return JsonText{json_list(items)};
  }

 private:
  static int least_bytes(std::uint32_t code) {
    return value_types[code] ? width_of(*value_types[code]) : 4;
  }

  [[nodiscard]] Array numbers(Dtype dtype, const Dims& shape) {
    Array array(dtype, shape);
    const std::string_view stored = cursor_.take(array.size() * width_of(dtype));
    if (stored.empty()) return array;
    const Claim claim(array.buffer());
    std::memcpy(claim.writable_bytes().data(), stored.data(), stored.size());
    if (dialect_.big_endian)
      swap_bytes(claim.writable_bytes().data(), array.size(), width_of(dtype));
    return array;
  }

  ByteCursor cursor_;
  Dialect dialect_;
};

Dialect read_dialect(InputFile& file) {
  ByteCursor start(file, 0, file.size(), file.name());
  if (start.take(magic.size()) != magic) fail_damaged("{}: it is not a GGUF file", file.name());
  auto version = start.number<std::uint32_t>();
  // Nothing else tells the byte order.
  const bool big_endian = (version & 0xffff) == 0;
  if (big_endian) version = __builtin_bswap32(version);
  if (version < 1 || version > 3) {
    fail("{}: it is of GGUF's version {}, and nxa reads 1 to 3", file.name(), version);
  }
  return {big_endian, version == 1};
}

Attributes read_metadata(const std::shared_ptr<InputFile>& file, FieldReader& fields,
                         Dialect dialect, std::int64_t keys) {
  struct Seen {
    std::size_t first;
    int times = 1;
  };
  std::map<std::string, Seen> seen;
  Attributes metadata;
  for (; keys > 0; --keys) {
    Attribute entry{fields.string()};
    const std::uint32_t code = fields.value_code();
    if (code == list_code) {
      const std::int64_t start = fields.position();
      fields.skip(code);
      const auto load = [file, start, dialect] {
        return Attribute{"", FieldReader(*file, start, dialect).value(list_code)};
      };
      entry.value = fields.position() - start > longest_held_list ? Shelved{load} : load().value;
    } else {
      entry.value = fields.value(code);
    }
    const auto [known, is_new] = seen.try_emplace(entry.name, Seen{metadata.size()});
    if (!is_new) {
      const Attribute::Value& first = metadata[known->second.first].value;
      if (!std::holds_alternative<Shelved>(first) && same_value(first, entry.value)) continue;
      const std::string key = entry.name;
      do {
        entry.name = fmt::format("{}#{}", key, ++known->second.times);
      } while (!seen.try_emplace(entry.name, Seen{metadata.size()}).second);
    }
    metadata.push_back(std::move(entry));
  }
  return metadata;
}

/// Its offset counts from the start of the data.
Tensor read_tensor(FieldReader& fields, const InputFile& file) {
  Tensor tensor{.name = fields.string()};
  const auto refuse = [&](const Message& cause) {
    fail_damaged("{}: {}", label_of(file.name(), tensor.name), cause);
  };
  const auto rank = fields.number<std::uint32_t>();
  if (rank > max_rank) refuse(compose("it has {} axes, and the limit is {}", rank, max_rank));
  for (std::uint32_t axis = 0; axis < rank; ++axis) {
    tensor.shape.insert(0, std::int64_t(fields.extent()));
  }
  tensor.code = fields.number<std::uint32_t>();
  tensor.offset = fields.number<std::int64_t>();
  if (tensor.offset < 0 || tensor.offset > max_elements) refuse("its offset lies past any file");
  try {
    check_shape(tensor.shape);
  } catch (const Error& error) {
    refuse(error.message());
  }
  tensor.type = find_type(tensor.code);
  if (tensor.type == nullptr) return tensor;
  const std::int64_t row = rank > 0 ? tensor.shape.back() : 1;
  if (row % tensor.type->elements != 0) {
    refuse(compose("its rows of {} elements are no whole blocks of {}, which hold {}", row,
                   tensor.type->name, tensor.type->elements));
  }
  tensor.bytes = product(tensor.shape) / tensor.type->elements * tensor.type->bytes;
  return tensor;
}

}  // namespace

std::optional<std::int64_t> Header::integer(std::string_view key) const {
  const Attribute* found = find_attribute(metadata, key);
  const Array* number = found != nullptr ? std::get_if<Array>(&found->value) : nullptr;
  if (number == nullptr || number->rank() > 0 || kind_of(number->dtype()) != Kind::integer) {
    return std::nullopt;
  }
  return std::int64_t(std::min(get<double>(*number, {}), double(max_elements)));
}

Header read_header(const std::shared_ptr<InputFile>& file) {
  const Dialect dialect = read_dialect(*file);
  FieldReader fields(*file, 8, dialect);
  const std::uint64_t tensors = fields.extent();
  const std::uint64_t keys = fields.extent();
  if (std::max(tensors, keys) > max_entries) {
    fail("{}: it claims {} tensors and {} keys, and the limit of each is {}", file->name(), tensors,
         keys, grouped(max_entries));
  }
  Header header{dialect.big_endian, read_metadata(file, fields, dialect, std::int64_t(keys))};
  while (header.tensors.size() < tensors) header.tensors.push_back(read_tensor(fields, *file));

  constexpr std::string_view alignment_key = "general.alignment";
  const bool is_told = find_attribute(header.metadata, alignment_key) != nullptr;
  const std::int64_t alignment = is_told ? header.integer(alignment_key).value_or(0) : 32;
  if (alignment <= 0)
    fail_damaged("{}: its {} is no positive integer", file->name(), alignment_key);
  const std::int64_t data = ceil_div(fields.position(), alignment) * alignment;
  for (Tensor& tensor : header.tensors) {
    tensor.offset = tensor.bytes > 0 ? data + tensor.offset : 0;
    file->reach(tensor.offset + tensor.bytes);
  }
  return header;
}

}  // namespace nxa::gguf
