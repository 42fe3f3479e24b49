#include "formats/netcdf3/header.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/codecs/framing.hpp"
#include "formats/elements/numpy_type.hpp"
#include "kernels/copy.hpp"

namespace nxa::netcdf3 {
namespace {

enum class Tag : std::uint8_t { dimensions = 10, variables = 11, attributes = 12 };

/// By their codes, from 1.
constexpr std::array external_types{Dtype::int8,    Dtype::uint8,   Dtype::int16, Dtype::int32,
                                    Dtype::float32, Dtype::float64, Dtype::uint8, Dtype::uint16,
                                    Dtype::uint32,  Dtype::int64,   Dtype::uint64};
constexpr std::uint64_t char_code = 2;

constexpr std::int64_t max_dimensions_of_variable = 1024;  // As in NetCDF's library.

struct ExternalType {
  Dtype dtype{};
  bool is_characters = false;
};

/// Some writers count the NUL that ends a C string.
std::string without_last_nuls(std::string_view text) {
  return std::string(text.substr(0, text.find_last_not_of('\0') + 1));
}

/// Tools that copy every attribute bring these over from NetCDF-4, where they are hidden.
bool is_netcdf4_bookkeeping(std::string_view name) {
  return name == "_NCProperties" || name == "_nc3_strict" || name == "_Netcdf4Dimid" ||
         name == "_Netcdf4Coordinates";
}

/// Its errors do not name the file.
class HeaderParser {
 public:
  explicit HeaderParser(InputFile& file) : file_(file) {}

  Header run() && {
    const int version = take(4)[3];
    count_width_ = version == 5 ? 8 : 4;
    offset_width_ = version == 1 ? 4 : 8;
    const std::uint64_t records = take_bits(count_width_);
    if (records != UINT64_MAX >> (64 - 8 * count_width_)) header_.records = checked_size(records);

    for (std::int64_t left = take_list(Tag::dimensions); left > 0; --left) {
      header_.dimensions.push_back({.name = take_name(), .length = take_count()});
    }
    header_.attributes = take_attributes();
    for (std::int64_t left = take_list(Tag::variables); left > 0; --left) {
      header_.variables.push_back(take_variable());
    }
    header_.bytes = position_;
    return std::move(header_);
  }

 private:
  static std::int64_t checked_size(std::uint64_t bits) {
    if (bits >> 60 != 0) fail_damaged("its header states a size that no file has");
    return std::int64_t(bits);
  }

  /// Passes over their padding too. They last until the next call.
  std::string_view take(std::int64_t count) {
    const std::int64_t start = std::exchange(position_, position_ + padded(count));
    if (!file_.is_stream() && position_ > file_.size()) fail_cut_off();
    if (position_ > max_header_bytes) {
      fail("its header is past the limit of {}", size_text(max_header_bytes));
    }
    while (std::ssize(bytes_) < position_) {
      const std::int64_t had = std::ssize(bytes_);
      bytes_ += file_.peek(had, std::clamp<std::int64_t>(had, 8 << 10, 1 << 20));
      if (std::ssize(bytes_) == had) fail_cut_off();
    }
    return std::string_view(bytes_).substr(start, count);
  }

  [[noreturn]] static void fail_cut_off() { fail_damaged("the file is cut off in its header"); }

  std::uint64_t take_bits(int width) {
    return FrameReader(std::as_bytes(std::span<const char>(take(width)))).take_big_endian(width);
  }

  std::int64_t take_count() { return checked_size(take_bits(count_width_)); }

  /// Returns its length.
  std::int64_t take_list(Tag tag) {
    const std::uint64_t stated = take_bits(4);
    const std::int64_t count = take_count();
    if (stated != std::uint64_t(tag) && (stated != 0 || count != 0)) {
      fail_damaged("its header is damaged before byte {}", position_);
    }
    items_ += count;
    if (!file_.is_stream() && count > file_.size()) fail_cut_off();
    if (items_ > max_header_items) {
      fail("its dimensions, variables and attributes are past the limit of {}",
           grouped(max_header_items));
    }
    return count;
  }

  std::string take_name() {
    const std::int64_t size = take_count();
    if (size > max_name_bytes) {
      fail_damaged("a name in its header is past the limit of {} bytes", max_name_bytes);
    }
    return without_last_nuls(take(size));
  }

  ExternalType take_type() {
    const std::uint64_t code = take_bits(4);
    if (code < 1 || code > external_types.size()) {
      fail_damaged("its header has the unknown type {}", code);
    }
    return {external_types[code - 1], code == char_code};
  }

  Attribute::Value take_value() {
    const auto [dtype, is_characters] = take_type();
    const std::int64_t count = take_count();
    const std::string_view stored = take(total_bytes(count, width_of(dtype)));
    if (is_characters) return without_last_nuls(stored);
    std::vector<char> numbers(stored.begin(), stored.end());
    if (count > 0) swap_bytes(reinterpret_cast<std::byte*>(numbers.data()), count, width_of(dtype));
    return array_of(dtype, count == 1 ? Dims() : Dims{count}, numbers);
  }

  /// Of two with one name the first counts, as in NetCDF's library.
  Attributes take_attributes() {
    Attributes attributes;
    std::set<std::string> names;
    for (std::int64_t left = take_list(Tag::attributes); left > 0; --left) {
      Attribute attribute{.name = take_name(), .value = take_value()};
      if (is_netcdf4_bookkeeping(attribute.name) || !names.insert(attribute.name).second) continue;
      attributes.push_back(std::move(attribute));
    }
    return attributes;
  }

  VariableEntry take_variable() {
    VariableEntry variable{.name = take_name()};
    const std::int64_t rank = take_count();
    if (rank > max_dimensions_of_variable) {
      fail_damaged("its variable '{}' cannot have {} dimensions", variable.name, rank);
    }
    std::int64_t elements = 1;
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      const auto number = std::size_t(take_count());
      if (number >= header_.dimensions.size()) {
        fail_damaged("its variable '{}' has a dimension that it lacks", variable.name);
      }
      variable.dimensions.push_back(number);
      if (const std::int64_t length = header_.dimensions[number].length; length > 0) {
        elements = total_bytes(elements, length);
      } else if (axis == 0) {
        variable.has_records = true;
      } else {
        fail_damaged("the unlimited dimension of its variable '{}' is not the first",
                     variable.name);
      }
    }
    variable.attributes = take_attributes();
    const ExternalType type = take_type();
    variable.dtype = type.dtype;
    variable.is_characters = type.is_characters;
    variable.slab_bytes = total_bytes(elements, width_of(type.dtype));
    take(count_width_);  // That size again, but it saturates at 4 GiB.
    variable.begin = checked_size(take_bits(offset_width_));
    return variable;
  }

  InputFile& file_;
  std::string bytes_;  // From the file's start.
  std::int64_t position_ = 0;
  int count_width_ = 4;
  int offset_width_ = 4;
  std::int64_t items_ = 0;
  Header header_;
};

}  // namespace

bool has_magic(InputFile& file) {
  const std::string magic = file.peek(0, 4);
  return magic == "CDF\1" || magic == "CDF\2" || magic == "CDF\5";
}

Header read_header(InputFile& file) try {
  if (!has_magic(file)) fail_damaged("it is not a classic NetCDF file");
  return HeaderParser(file).run();
} catch (const Error& error) {
  if (std::string_view(error.what()).starts_with(file.name() + ": ")) throw;  // From reading it.
  rethrow_in(file.name());
}

}  // namespace nxa::netcdf3
