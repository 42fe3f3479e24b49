#include "formats/hdf5/attributes.hpp"

#include <hdf5_hl.h>

#include <algorithm>
#include <cstring>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "attributes/conventions.hpp"
#include "base/text.hpp"
#include "formats/hdf5/types.hpp"
#include "kernels/copy.hpp"

namespace nxa::hdf5 {
namespace {

constexpr double max_attribute_bytes = 64 << 20;

bool is_bookkeeping(hid_t object, const std::string& name) {
  if (name == "CLASS" || name == "NAME") {
    return text_attribute(object, "CLASS") == "DIMENSION_SCALE";
  }
  return is_scale_bookkeeping(name) || name == labels_attribute || name == "_NCProperties" ||
         name == "_nc3_strict";
}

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

/// NetCDF's readers pass over an attribute of a type that it lacks.
Array for_netcdf(const Array& numbers) {
  const Dtype dtype = numbers.dtype();
  if (kind_of(dtype) == Kind::floating && bits_of(dtype) < 32) {
    return cast_numbers(numbers, Dtype::float32);
  }
  const bool is_small = kind_of(dtype) == Kind::boolean || is_sub_byte(dtype);
  return is_small ? cast_numbers(numbers, Dtype::int8) : numbers;
}

void write_attribute(hid_t object, const Attribute& attribute, Flavour flavour) {
  const auto& [name, value] = attribute;
  const bool netcdf = flavour == Flavour::netcdf;
  if (const auto* array = std::get_if<Array>(&value)) {
    const bool follows_array = marks_missing(attribute) || limits_values(attribute);
    const Array numbers = netcdf && !follows_array ? for_netcdf(*array) : *array;
    write_value(object, name, type_of(numbers.dtype()),
                netcdf ? Dims{numbers.size()} : numbers.shape(), stored_bytes(numbers).data());
  } else if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
    write_strings(object, name, *list, {std::ssize(*list)}, /*fixed_length=*/false);
  } else {
    const auto* json = std::get_if<JsonText>(&value);
    const std::string& text = json != nullptr ? json->text : std::get<std::string>(value);
    write_strings(object, name, {&text, 1}, {}, netcdf);
  }
}

}  // namespace

bool is_scale_bookkeeping(std::string_view name) {
  return name == "DIMENSION_LIST" || name == "REFERENCE_LIST" || name == "_Netcdf4Coordinates" ||
         name == "_Netcdf4Dimid";
}

AttributeNames attribute_names(hid_t object) {
  using Ordered = std::vector<std::pair<H5O_msg_crt_idx_t, std::string>>;
  Ordered ordered;
  const auto add = [](hid_t, const char* name, const H5A_info_t* info, void* list) -> herr_t {
    static_cast<Ordered*>(list)->emplace_back(info->corder_valid ? info->corder : 0, name);
    return 0;
  };
  AttributeNames found;
  found.complete = H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &ordered) >= 0;
  if (!found.complete && ordered.empty()) {
    // Newer libraries iterate by opening the object again, which fails if it has files of raw data.
    const int count = H5Aget_num_attrs(object);
    for (int i = 0; i < count; ++i) {
      const hid_t opened =
          H5Aopen_by_idx(object, ".", H5_INDEX_NAME, H5_ITER_INC, i, H5P_DEFAULT, H5P_DEFAULT);
      if (opened < 0) break;
      const Id attribute(opened);
      const auto get = [&](char* to, std::size_t size) { return H5Aget_name(attribute, size, to); };
      ordered.emplace_back(0, get_text(get));
    }
    found.complete = std::ssize(ordered) == count;
  }
  std::ranges::sort(ordered);
  for (auto& [order, name] : ordered) found.names.push_back(std::move(name));
  return found;
}

std::optional<Attribute::Value> read_attribute(hid_t object, const char* name) {
  if (H5Aexists(object, name) <= 0) return std::nullopt;
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  const Id space(H5Aget_space(attribute));
  const bool null = H5Sget_simple_extent_type(space) == H5S_NULL;
  const Dims shape = null ? Dims{0} : shape_of(space);
  if (double(product(shape)) * double(H5Tget_size(type)) > max_attribute_bytes) return std::nullopt;

  if (H5Tget_class(type) == H5T_STRING) {
    std::vector<std::string> strings = read_strings(attribute, type, product(shape));
    if (null) return std::string();
    if (shape.empty()) return std::move(strings.front());
    return strings;
  }
  const std::vector<Field> fields = fields_of(type, std::nullopt);
  if (fields.size() != 1 || !fields[0].name.empty() || fields[0].obstacle || fields[0].strings)
    return std::nullopt;
  return read_numbers(attribute, fields[0], shape);
}

std::string text_attribute(hid_t object, const char* name) {
  const std::optional<Attribute::Value> value = read_attribute(object, name);
  const std::string* text = value ? std::get_if<std::string>(&*value) : nullptr;
  return text != nullptr ? *text : "";
}

std::vector<int> integers_attribute(hid_t object, const char* name) {
  if (H5Aexists(object, name) <= 0) return {};
  const Id attribute(H5Aopen(object, name, H5P_DEFAULT));
  std::vector<int> values(check(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute)))));
  if (values.empty() || H5Aread(attribute, H5T_NATIVE_INT, values.data()) < 0) return {};
  return values;
}

Attributes read_attributes(hid_t object, Flavour flavour, std::vector<std::string>* unread) {
  AttributeNames found = attribute_names(object);
  if (!found.complete && unread != nullptr) unread->emplace_back("that cannot be decoded");
  std::ranges::sort(found.names);
  Attributes attributes;
  for (const std::string& name : found.names) {
    if (is_bookkeeping(object, name)) continue;
    std::optional<Attribute::Value> value = read_attribute(object, name.c_str());
    if (!value && unread != nullptr) unread->push_back(fmt::format("'{}'", name));
    if (!value) continue;
    Array* array = std::get_if<Array>(&*value);
    if (flavour == Flavour::netcdf && array != nullptr && array->size() == 1) {
      *array = *array->view(Reshape{});
    }
    const auto* texts = std::get_if<std::vector<std::string>>(&*value);
    if (flavour == Flavour::netcdf && texts != nullptr && texts->size() == 1) {
      *value = std::string(texts->front());
    }
    attributes.push_back({name, std::move(*value)});
  }
  return attributes;
}

Id create_attribute(hid_t object, const std::string& name, hid_t type, hid_t space) {
  check_no_nul(name);
  if (H5Aexists(object, name.c_str()) > 0) check(H5Adelete(object, name.c_str()));
  const Id link(H5Pcreate(H5P_ATTRIBUTE_CREATE));
  check(H5Pset_char_encoding(link, H5T_CSET_UTF8));
  try {
    return Id(H5Acreate2(object, name.c_str(), type, space, link, H5P_DEFAULT));
  } catch (const Obstacle& obstacle) {
    if (std::strstr(obstacle.what(), "creation index") == nullptr) throw;
    throw Obstacle(
        "HDF5 numbers at most 65,535 attributes of one object, counting those that were replaced; "
        "nxa and Zarr hold more");
  }
}

void write_value(hid_t object, const std::string& name, hid_t type, const Dims& shape,
                 const void* data) {
  const Id attribute = create_attribute(object, name, type, make_space(shape));
  if (product(shape) > 0) check(H5Awrite(attribute, type, data));
}

void write_labels(hid_t dataset, std::span<const std::string> names) {
  if (std::ranges::all_of(names, &std::string::empty)) return;
  for (unsigned axis = 0; axis < names.size(); ++axis) {
    check(H5DSset_label(dataset, axis, names[axis].c_str()));
  }
}

void write_attributes(hid_t object, const Attributes& attributes, Flavour flavour) {
  for (const Attribute& attribute : attributes) {
    try {
      write_attribute(object, attribute, flavour);
    } catch (const Obstacle& obstacle) {
      throw Obstacle(fmt::format("attribute '{}': {}", printable(attribute.name), obstacle.what()));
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
