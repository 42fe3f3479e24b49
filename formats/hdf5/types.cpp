#include "formats/hdf5/types.hpp"

#include <algorithm>
#include <bit>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "kernels/copy.hpp"

namespace nxa::hdf5 {
namespace {

/// A float of one sign bit, an exponent with the usual bias, and a mantissa, from high to low.
struct FloatLayout {
  Dtype dtype;
  std::size_t exponent_bits;
  std::size_t mantissa_bits;
};

constexpr FloatLayout float_layouts[] = {
    {Dtype::float64, 11, 52},     {Dtype::float32, 8, 23},    {Dtype::float16, 5, 10},
    {Dtype::bfloat16, 8, 7},      {Dtype::float8_e5m2, 5, 2}, {Dtype::float8_e4m3fn, 4, 3},
    {Dtype::float4_e2m1fn, 2, 1},
};

Id float_type(Dtype dtype) {
  const auto [_, exponent, mantissa] =
      *std::ranges::find(float_layouts, dtype, &FloatLayout::dtype);
  Id type(H5Tcopy(H5T_IEEE_F64LE));
  check(H5Tset_fields(type, exponent + mantissa, mantissa, exponent, 0, mantissa));
  check(H5Tset_precision(type, bits_of(dtype)));
  check(H5Tset_size(type, width_of(dtype)));
  check(H5Tset_ebias(type, (1U << (exponent - 1)) - 1));
  return type;
}

Id integer_type(Dtype dtype) {
  Id type(H5Tcopy(is_signed(dtype) ? H5T_STD_I64LE : H5T_STD_U64LE));
  check(H5Tset_precision(type, bits_of(dtype)));
  check(H5Tset_size(type, width_of(dtype)));
  return type;
}

Id bool_type() {
  Id type(H5Tenum_create(H5T_STD_I8LE));
  for (const std::int8_t value : {0, 1}) {
    check(H5Tenum_insert(type, value != 0 ? "TRUE" : "FALSE", &value));
  }
  return type;
}

Id complex_type(Dtype dtype) {
  const Id part = float_type(part_of(dtype));
  Id type(H5Tcreate(H5T_COMPOUND, width_of(dtype)));
  check(H5Tinsert(type, "r", 0, part));
  check(H5Tinsert(type, "i", width_of(dtype) / 2, part));
  return type;
}

std::int64_t size_of(hid_t type) { return std::int64_t(H5Tget_size(type)); }

std::string member_name(hid_t type, unsigned member) {
  return take_text(H5Tget_member_name(type, member));
}

/// The number whose bits an integer, bitfield or float datatype has exactly.
std::optional<Number> exact_number(hid_t type, Kind kind) {
  const H5T_order_t order = H5Tget_order(type);
  if (order != H5T_ORDER_LE && order != H5T_ORDER_BE) return std::nullopt;
  if (H5Tget_offset(type) != 0) return std::nullopt;
  const bool has_sign =
      H5Tget_class(type) != H5T_INTEGER ? kind == Kind::floating : H5Tget_sign(type) == H5T_SGN_2;
  const auto fields = [](hid_t of) {
    std::array<std::size_t, 7> values{H5Tget_ebias(of), std::size_t(H5Tget_norm(of))};
    check(H5Tget_fields(of, &values[2], &values[3], &values[4], &values[5], &values[6]));
    return values;
  };
  const std::int64_t width = size_of(type);
  const auto bits = std::int64_t(H5Tget_precision(type));
  for (const Dtype dtype : all_dtypes) {
    if ((dtype == Dtype::bit ? Kind::integer : kind_of(dtype)) != kind) continue;
    if (width_of(dtype) != width || bits_of(dtype) != bits) continue;
    if (is_signed(dtype) != has_sign) continue;
    if (kind == Kind::floating && fields(type) != fields(float_type(dtype))) continue;
    return Number{.dtype = dtype, .big_endian = order == H5T_ORDER_BE};
  }
  return std::nullopt;
}

Number integer_number(hid_t type) {
  if (const auto number = exact_number(type, Kind::integer)) return *number;
  const bool has_sign = H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
  const int bits = 8 * int(std::bit_ceil(std::min<std::size_t>(H5Tget_size(type), 16)));
  for (const Dtype dtype : all_dtypes) {
    if (kind_of(dtype) == Kind::integer && bits_of(dtype) == bits && is_signed(dtype) == has_sign) {
      return {.dtype = dtype, .converted = true};
    }
  }
  throw Obstacle(fmt::format("{}-byte integers", size_of(type)));
}

Number float_number(hid_t type) {
  if (const auto number = exact_number(type, Kind::floating)) return *number;
  if (size_of(type) == 4) return {.dtype = Dtype::float32, .converted = true};
  if (size_of(type) == 8) return {.dtype = Dtype::float64, .converted = true};
  throw Obstacle(fmt::format("{}-bit floats{}", H5Tget_precision(type),
                             size_of(type) > 8 ? " (long double)" : " of an unknown layout"));
}

bool is_bool(hid_t type) {
  const auto means = [&](const char* name, std::int8_t expected) {
    std::int8_t value = 0;
    return H5Tenum_valueof(type, name, &value) >= 0 && value == expected;
  };
  return size_of(type) == 1 && H5Tget_nmembers(type) == 2 && means("FALSE", 0) && means("TRUE", 1);
}

std::optional<Number> complex_of(hid_t part) {
  if (H5Tget_class(part) != H5T_FLOAT) return std::nullopt;
  std::optional<Number> number = exact_number(part, Kind::floating);
  if (!number || width_of(number->dtype) < 4) return std::nullopt;
  number->dtype = number->dtype == Dtype::float32 ? Dtype::complex64 : Dtype::complex128;
  return number;
}

std::optional<Number> complex_compound(hid_t type) {
  if (H5Tget_nmembers(type) != 2) return std::nullopt;
  const std::string names = member_name(type, 0) + "/" + member_name(type, 1);
  if (names != "r/i" && names != "real/imag") return std::nullopt;
  const Id part(H5Tget_member_type(type, 0));
  const bool packed = H5Tget_member_offset(type, 0) == 0 &&
                      H5Tget_member_offset(type, 1) == H5Tget_size(part) &&
                      size_of(type) == 2 * size_of(part);
  if (!packed || H5Tequal(part, Id(H5Tget_member_type(type, 1))) <= 0) return std::nullopt;
  return complex_of(part);
}

Number opaque_number(hid_t type, std::optional<Dtype> dtype) {
  if (dtype && width_of(*dtype) == size_of(type)) return {.dtype = *dtype};
  if (size_of(type) <= 2) {
    // This is how h5py saves bfloat16 and the narrower floats.
    throw Obstacle(compose("opaque {}-byte elements; name a type of that size with {}",
                           size_of(type), Setting::dtype));
  }
  throw Obstacle(fmt::format("opaque {}-byte elements", size_of(type)),
                 Obstacle::Kind::not_numeric);
}

Number number_of(hid_t type, std::optional<Dtype> opaque_dtype) {
  switch (check(H5Tget_class(type))) {
    case H5T_INTEGER:
    case H5T_BITFIELD: return integer_number(type);
    case H5T_FLOAT: return float_number(type);
    case H5T_ENUM:
      return is_bool(type) ? Number{Dtype::boolean} : integer_number(Id(H5Tget_super(type)));
    case H5T_COMPOUND: return *complex_compound(type);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      if (const auto number = complex_of(Id(H5Tget_super(type)))) return *number;
      throw Obstacle(fmt::format("{}-byte complex numbers of no known dtype", size_of(type)));
#endif
    case H5T_OPAQUE: return opaque_number(type, opaque_dtype);
    case H5T_REFERENCE: throw Obstacle("references", Obstacle::Kind::not_numeric);
    case H5T_VLEN: throw Obstacle("variable-length sequences", Obstacle::Kind::not_numeric);
    case H5T_TIME: throw Obstacle("times", Obstacle::Kind::not_numeric);
    default: throw Obstacle("an unknown datatype");
  }
}

Field number_field(const Id& type, std::optional<Dtype> opaque_dtype) {
  if (H5Tget_class(type) == H5T_STRING) {
    return {.number = {.dtype = Dtype::int64, .converted = true},
            .memory_type = Id(H5Tcopy(type)),
            .strings = StringType(type)};
  }
  try {
    const Number number = number_of(type, opaque_dtype);
    if (!number.converted) return {.number = number, .memory_type = type};
    if (H5Tget_class(type) != H5T_BITFIELD) {
      return {.number = number, .memory_type = type_of(number.dtype)};
    }
    // The library converts a bitfield only to another.
    Id bitfield(H5Tcopy(H5T_STD_B64LE));
    check(H5Tset_size(bitfield, width_of(number.dtype)));
    return {.number = number, .memory_type = bitfield};
  } catch (const Obstacle& obstacle) {
    return {.obstacle = obstacle};
  }
}

std::vector<Field> array_fields(hid_t type, std::optional<Dtype> opaque_dtype) {
  hsize_t sizes[H5S_MAX_RANK];
  const Dims extents = to_shape(sizes, check(H5Tget_array_dims2(type, sizes)));
  const Id base(H5Tget_super(type));
  std::vector<Field> fields = fields_of(base, opaque_dtype);
  for (Field& field : fields) {
    if (field.obstacle) continue;
    field.memory_type = Id(H5Tarray_create2(field.memory_type, extents.size(), sizes));
    std::int64_t stride = size_of(base);
    for (int axis = extents.size() - 1; axis >= 0; --axis) {
      field.extents.insert(0, extents[axis]);
      field.strides.insert(0, stride);
      stride *= extents[axis];
    }
  }
  return fields;
}

std::vector<Field> member_fields(hid_t type, std::optional<Dtype> opaque_dtype) {
  std::vector<Field> fields;
  const int members = check(H5Tget_nmembers(type));
  for (int member = 0; member < members; ++member) {
    const std::string name = member_name(type, member);
    for (Field& field : fields_of(Id(H5Tget_member_type(type, member)), opaque_dtype)) {
      field.name = field.name.empty() ? name : name + "/" + field.name;
      if (!field.obstacle) {
        const Id alone(H5Tcreate(H5T_COMPOUND, H5Tget_size(field.memory_type)));
        check(H5Tinsert(alone, name.c_str(), 0, field.memory_type));
        field.memory_type = alone;
        field.offset += std::int64_t(H5Tget_member_offset(type, member));
      }
      fields.push_back(std::move(field));
    }
  }
  return fields;
}

}  // namespace

Id type_of(Dtype dtype) {
  if (dtype == Dtype::boolean) return bool_type();
  if (kind_of(dtype) == Kind::complex) return complex_type(dtype);
  return kind_of(dtype) == Kind::floating ? float_type(dtype) : integer_type(dtype);
}

void Number::normalize(std::byte* data, std::int64_t count) const {
  const int part = alignment_of(dtype);
  if (big_endian && part > 1) swap_bytes(data, count * (width_of(dtype) / part), part);
  if (is_sub_byte(dtype)) keep_low_bits(data, count, bits_of(dtype));
}

std::int64_t Field::bytes() const { return product(extents) * width_of(number.dtype); }

std::int64_t Field::memory_bytes() const {
  return strings ? product(extents) * strings->bytes() : bytes();
}

std::vector<Field> fields_of(const Id& type, std::optional<Dtype> opaque_dtype) {
  const H5T_class_t kind = check(H5Tget_class(type));
  if (kind == H5T_ARRAY) return array_fields(type, opaque_dtype);
  if (kind == H5T_COMPOUND && !complex_compound(type)) return member_fields(type, opaque_dtype);
  return {number_field(type, opaque_dtype)};
}

bool has_stored_layout(hid_t type) {
  const H5T_class_t kind = check(H5Tget_class(type));
  if (kind == H5T_ARRAY) return has_stored_layout(Id(H5Tget_super(type)));
  if (kind == H5T_STRING) return check(H5Tis_variable_str(type)) == 0;
  if (kind != H5T_COMPOUND) return kind != H5T_VLEN && kind != H5T_REFERENCE;
  for (int member = check(H5Tget_nmembers(type)) - 1; member >= 0; --member) {
    if (!has_stored_layout(Id(H5Tget_member_type(type, member)))) return false;
  }
  return true;
}

std::optional<std::int64_t> stored_size(hid_t type, hid_t file) {
  if (has_stored_layout(type)) return size_of(type);
  const H5T_class_t kind = check(H5Tget_class(type));
  if (kind == H5T_REFERENCE) return std::nullopt;
  if (kind == H5T_ARRAY) {
    const Id base(H5Tget_super(type));
    const std::optional<std::int64_t> each = stored_size(base, file);
    return each ? std::optional(size_of(type) / size_of(base) * *each) : std::nullopt;
  }
  if (kind == H5T_COMPOUND) {
    std::int64_t size = size_of(type);
    for (int member = check(H5Tget_nmembers(type)) - 1; member >= 0; --member) {
      const Id part(H5Tget_member_type(type, member));
      const std::optional<std::int64_t> stored = stored_size(part, file);
      if (!stored) return std::nullopt;
      size += *stored - size_of(part);
    }
    return size;
  }
  // A value of variable length is that length, a heap's address, and an index into the heap.
  std::size_t address = 0;
  check(H5Pget_sizes(Id(H5Fget_create_plist(file)), &address, nullptr));
  return 4 + std::int64_t(address) + 4;
}

}  // namespace nxa::hdf5
