#include "formats/hdf5/attributes.hpp"

#include <algorithm>
#include <cstring>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "formats/hdf5/types.hpp"
#include "kernels/copy.hpp"

namespace nxa::hdf5 {
namespace {

constexpr std::string_view bookkeeping[] = {"DIMENSION_LIST", "REFERENCE_LIST",
                                            "_NCProperties",  "_Netcdf4Coordinates",
                                            "_Netcdf4Dimid",  "_nc3_strict"};

std::vector<std::string> read_strings(hid_t attribute, hid_t type, std::size_t count) {
  std::vector<std::string> strings;
  if (count == 0) return strings;
  if (check(H5Tis_variable_str(type)) > 0) {
    std::vector<char*> pointers(count);
    check(H5Aread(attribute, type, static_cast<void*>(pointers.data())));
    for (char* pointer : pointers) strings.push_back(take_text(pointer));
    return strings;
  }
  const std::size_t width = H5Tget_size(type);
  std::string all(count * width, '\0');
  check(H5Aread(attribute, type, all.data()));
  const H5T_str_t padding = H5Tget_strpad(type);
  for (std::size_t i = 0; i < count; ++i) {
    std::string text = all.substr(i * width, width);
    if (padding == H5T_STR_NULLTERM) text.resize(std::strlen(text.c_str()));
    text.resize(text.find_last_not_of(padding == H5T_STR_SPACEPAD ? ' ' : '\0') + 1);
    strings.push_back(std::move(text));
  }
  return strings;
}

Array read_numbers(hid_t attribute, const Field& field, Dims shape) {
  for (const std::int64_t extent : field.extents) shape.push_back(extent);
  const Dtype dtype = field.number.dtype;
  Array array(dtype, shape);
  if (array.size() == 0) return array;

  std::vector<std::byte> stored(array.size() * width_of(dtype));
  check(H5Aread(attribute, field.memory_type, stored.data()));
  field.number.normalize(stored.data(), array.size());
  const Claim claim(array.buffer());
  if (is_sub_byte(dtype)) {
    pack_elements(stored.data(), 0, array.size(), bits_of(dtype), claim.writable_bytes().data());
  } else {
    std::ranges::copy(stored, claim.writable_bytes().begin());
  }
  return array;
}

std::vector<std::string> attribute_names(hid_t object) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  // The library stops at an attribute of a type too new for it. Its object is still of use.
  H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names);
  std::ranges::sort(names);
  return names;
}

void write_value(hid_t object, const std::string& name, hid_t type, const Dims& shape,
                 const void* data) {
  const Id link(H5Pcreate(H5P_ATTRIBUTE_CREATE));
  check(H5Pset_char_encoding(link, H5T_CSET_UTF8));
  const Id attribute(H5Acreate2(object, name.c_str(), type, make_space(shape), link, H5P_DEFAULT));
  if (product(shape) > 0) check(H5Awrite(attribute, type, data));
}

void write_strings(hid_t object, const std::string& name, std::span<const std::string> strings,
                   const Dims& shape, bool fixed_length) {
  std::size_t width = 1;
  for (const std::string& text : strings) {
    width = std::max(width, text.size());
    // Text of variable length ends at its first NUL.
    fixed_length = fixed_length || text.find('\0') != std::string::npos;
  }
  const Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  check(H5Tset_size(type, fixed_length ? width : H5T_VARIABLE));
  if (fixed_length) {
    check(H5Tset_strpad(type, H5T_STR_NULLPAD));
    std::string all;
    for (const std::string& text : strings) all.append(text).append(width - text.size(), '\0');
    write_value(object, name, type, shape, all.data());
  } else {
    std::vector<const char*> pointers;
    for (const std::string& text : strings) pointers.push_back(text.c_str());
    write_value(object, name, type, shape, static_cast<const void*>(pointers.data()));
  }
}

void write_attribute(hid_t object, const Attribute& attribute, Flavour flavour) {
  const auto& [name, value] = attribute;
  const bool netcdf = flavour == Flavour::netcdf;
  if (const auto* array = std::get_if<Array>(&value)) {
    write_value(object, name, type_of(array->dtype()),
                netcdf ? Dims{array->size()} : array->shape(), stored_bytes(*array).data());
  } else if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
    write_strings(object, name, *list, {std::ssize(*list)}, /*fixed_length=*/false);
  } else {
    const auto* json = std::get_if<JsonText>(&value);
    const std::string& text = json != nullptr ? json->text : std::get<std::string>(value);
    write_strings(object, name, {&text, 1}, {}, netcdf);
  }
}

}  // namespace

std::optional<Attribute::Value> read_attribute(hid_t object, const char* name) {
  if (H5Aexists(object, name) <= 0) return std::nullopt;
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  const Id space(H5Aget_space(attribute));
  const bool null = H5Sget_simple_extent_type(space) == H5S_NULL;
  const Dims shape = null ? Dims{0} : shape_of(space);

  if (H5Tget_class(type) == H5T_STRING) {
    std::vector<std::string> strings = read_strings(attribute, type, product(shape));
    if (null) return std::string();
    if (shape.empty()) return std::move(strings.front());
    return strings;
  }
  const std::vector<Field> fields = fields_of(type, std::nullopt);
  if (fields.size() != 1 || !fields[0].name.empty() || fields[0].obstacle) return std::nullopt;
  return read_numbers(attribute, fields[0], shape);
}

std::string text_attribute(hid_t object, const char* name) {
  const std::optional<Attribute::Value> value = read_attribute(object, name);
  const std::string* text = value ? std::get_if<std::string>(&*value) : nullptr;
  return text != nullptr ? *text : "";
}

Attributes read_attributes(hid_t object, Flavour flavour) {
  Attributes attributes;
  for (const std::string& name : attribute_names(object)) {
    if (std::ranges::count(bookkeeping, name) > 0) continue;
    const bool names_scale = name == "CLASS" || name == "NAME";
    if (names_scale && text_attribute(object, "CLASS") == "DIMENSION_SCALE") continue;
    std::optional<Attribute::Value> value = read_attribute(object, name.c_str());
    if (!value) continue;
    Array* array = std::get_if<Array>(&*value);
    if (flavour == Flavour::netcdf && array != nullptr && array->size() == 1) {
      *array = *array->view(Reshape{});
    }
    attributes.push_back({name, std::move(*value)});
  }
  return attributes;
}

void write_attributes(hid_t object, const Attributes& attributes, Flavour flavour) {
  for (const Attribute& attribute : attributes) {
    try {
      write_attribute(object, attribute, flavour);
    } catch (const Obstacle& obstacle) {
      throw Obstacle(fmt::format("attribute '{}': {}", attribute.name, obstacle.what()));
    }
  }
}

std::vector<std::byte> stored_bytes(const Array& array) {
  const Dtype dtype = array.dtype();
  std::vector<std::byte> stored(array.size() * width_of(dtype));
  const Claim claim(array.buffer());
  const std::int64_t first = array.layout().offset();
  if (is_sub_byte(dtype)) {
    unpack_elements(claim.bytes().data(), first, array.size(), bits_of(dtype), stored.data());
  } else {
    std::copy_n(claim.bytes().data() + first * width_of(dtype), stored.size(), stored.data());
  }
  return stored;
}

}  // namespace nxa::hdf5
