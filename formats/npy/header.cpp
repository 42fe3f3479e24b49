#include "formats/npy/header.hpp"

#include <fmt/ranges.h>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa::npy {
namespace {

/// A comment after the header, which NumPy ignores, tells bits from bools.
constexpr std::string_view bit_comment = "nxa:bit";

int major_version(std::string_view prefix) { return static_cast<unsigned char>(prefix[6]); }

/// Where the text starts, after its length.
int text_offset(std::string_view prefix) { return major_version(prefix) == 1 ? 10 : 12; }

const Literal& entry(const Literal& dict, std::string_view key) {
  for (std::size_t i = 0; i < dict.items.size(); i += 2) {
    if (dict.items[i].text == key) return dict.items[i + 1];
  }
  fail_damaged("the header is damaged: it has no '{}'", key);
}

}  // namespace

std::int64_t header_bytes(std::string_view prefix) {
  if (!magic.starts_with(prefix.substr(0, magic.size()))) {
    fail("it is not an npy file: it does not start with \\x93NUMPY");
  }
  if (std::ssize(prefix) < prefix_bytes) return prefix_bytes;  // So it is seen to be cut off.
  const int minor = static_cast<unsigned char>(prefix[7]);
  if (major_version(prefix) < 1 || major_version(prefix) > 3 || minor != 0) {
    fail("it is npy version {}.{}, but nxa reads 1.0, 2.0 and 3.0", major_version(prefix), minor);
  }
  std::int64_t length = 0;
  for (int i = text_offset(prefix) - 1; i >= 8; --i) {
    length = length << 8 | static_cast<unsigned char>(prefix[i]);
  }
  if (length > max_header_bytes) {
    fail("the header has {} bytes, which is past the limit of {}", length,
         size_text(max_header_bytes));
  }
  return text_offset(prefix) + length;
}

Header parse_header(std::string_view bytes, std::optional<Dtype> void_dtype) {
  const auto [dict, comment] =
      parse_literal(bytes.substr(text_offset(bytes)), /*latin1=*/major_version(bytes) < 3);
  if (dict.type != Literal::Type::dict) fail_damaged("the header is damaged: it is not a dict");
  const Literal& order = entry(dict, "fortran_order");
  if (order.type != Literal::Type::boolean) {
    fail_damaged("the header is damaged: its fortran_order is neither True nor False");
  }
  Header header{.record = parse_descr(entry(dict, "descr"), void_dtype),
                .shape = parse_shape(entry(dict, "shape")),
                .fortran_order = order.number != 0};
  // An unknown key might change what the bytes mean.
  if (dict.items.size() != 6) fail("the header has keys beside descr, fortran_order and shape");

  if (header.record.pickled) {
    header.record.members = {{.reason = "Python objects (a pickle)", .numeric = false}};
  } else {
    header.data_bytes = total_bytes(product(header.shape), header.record.bytes);
  }
  for (Member& member : header.record.members) {
    if (comment == bit_comment && member.dtype == Dtype::boolean) member.dtype = Dtype::bit;
  }
  return header;
}

std::string make_header(std::string_view descr, const Dims& shape, bool is_bit) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 descr, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  if (is_bit) text += fmt::format(" # {}", bit_comment);

  // Room for the first extent to grow in place, then padding that aligns the data.
  constexpr std::size_t growth_digits = 21, alignment = 64, version_1_prefix = 10;
  if (!shape.empty()) text.append(growth_digits - std::to_string(shape[0]).size(), ' ');
  text.append(alignment - (version_1_prefix + text.size() + 1) % alignment, ' ');
  text += '\n';
  return std::string(magic) + '\1' + '\0' + char(text.size()) + char(text.size() >> 8) + text;
}

}  // namespace nxa::npy
