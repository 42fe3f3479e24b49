#include "formats/torch/tensors.hpp"

#include <algorithm>

#include "array/dtype.hpp"
#include "base/fail.hpp"

namespace nxa::torch {
namespace {

struct ElementType {
  std::string_view name;
  std::string_view storage;  ///< The class, if it has its own. Else a tensor tells its dtype.
  int width;
  std::optional<Dtype> dtype = {};
};

constexpr ElementType element_types[] = {
    {"float64", "DoubleStorage", 8, Dtype::float64},
    {"float32", "FloatStorage", 4, Dtype::float32},
    {"float16", "HalfStorage", 2, Dtype::float16},
    {"bfloat16", "BFloat16Storage", 2, Dtype::bfloat16},
    {"int64", "LongStorage", 8, Dtype::int64},
    {"int32", "IntStorage", 4, Dtype::int32},
    {"int16", "ShortStorage", 2, Dtype::int16},
    {"int8", "CharStorage", 1, Dtype::int8},
    {"uint8", "ByteStorage", 1, Dtype::uint8},
    {"uint8", "UntypedStorage", 1, Dtype::uint8},
    {"uint8", "_UntypedStorage", 1, Dtype::uint8},
    {"bool", "BoolStorage", 1, Dtype::boolean},
    {"complex128", "ComplexDoubleStorage", 16, Dtype::complex128},
    {"complex64", "ComplexFloatStorage", 8, Dtype::complex64},
    {"uint64", "", 8, Dtype::uint64},
    {"uint32", "", 4, Dtype::uint32},
    {"uint16", "", 2, Dtype::uint16},
    {"float8_e4m3fn", "", 1, Dtype::float8_e4m3fn},
    {"float8_e5m2", "", 1, Dtype::float8_e5m2},
    {"float8_e4m3fnuz", "", 1},
    {"float8_e5m2fnuz", "", 1},
    {"float8_e8m0fnu", "", 1},
    {"float4_e2m1fn_x2", "", 1},
    {"complex32", "", 4},
    {"qint8", "QInt8Storage", 1},
    {"quint8", "QUInt8Storage", 1},
    {"qint32", "QInt32Storage", 4},
    {"quint4x2", "QUInt4x2Storage", 1},
    {"quint2x4", "QUInt2x4Storage", 1},
};

constexpr std::pair<std::string_view, std::string_view> unread_tensors[] = {
    {"torch._utils._rebuild_sparse_tensor", "a sparse tensor"},
    {"torch._utils._rebuild_sparse_csr_tensor", "a sparse tensor"},
    {"torch._utils._rebuild_qtensor", "a quantised tensor"},
    {"torch._utils._rebuild_nested_tensor", "a nested tensor"},
};

std::string_view after_last_point(std::string_view global) {
  return global.substr(global.rfind('.') + 1);
}

std::int64_t count_in(const Value& value) {
  const auto* count = std::get_if<std::int64_t>(&value);
  if (count != nullptr && *count >= 0 && *count <= max_elements) return *count;
  fail_damaged("a size or an offset is out of range");
}

Unsupported unread_numbers(Message reason) { return {"", std::move(reason), /*numeric=*/true}; }

/// A function of PyTorch's and its arguments.
struct Rebuilding {
  std::string_view function;
  Values arguments;
  Value attributes;
  std::string_view subclass;

  /// Goes from a parameter, or a subclass of Tensor, to the tensor that it is made of.
  bool step_in() {
    const auto from = [&](const Value& inner) {
      function = class_of(inner);
      arguments = function.empty() ? Values() : object_in(inner)->arguments();
      return true;
    };
    if (function == "torch._utils._rebuild_parameter_with_state") {
      attributes = item_of(arguments, 3);
      return from(item_of(arguments, 0));
    }
    if (function == "torch._utils._rebuild_parameter" ||
        function == "torch.nn.parameter.Parameter" ||
        function == "torch._utils._rebuild_device_tensor_from_cpu_tensor") {
      return from(item_of(arguments, 0));
    }
    if (!function.ends_with("tensor._rebuild_from_type") &&
        function != "torch._tensor._rebuild_from_type_v2") {
      return false;
    }
    attributes = item_of(arguments, 3);
    subclass = global_in(item_of(arguments, 1));
    function = global_in(item_of(arguments, 0));
    arguments = sequence_in(item_of(arguments, 2));
    return true;
  }
};

Rebuilding rebuilding_of(const Value& value) {
  Rebuilding found{class_of(value)};
  if (found.function.empty()) return found;
  found.arguments = object_in(value)->arguments();
  // A damaged pickle may make a parameter of itself.
  constexpr int most_wrappers = 4;
  for (int wrappers = 0; wrappers < most_wrappers && found.step_in();) ++wrappers;
  return found;
}

/// `first` and `layout` count elements of the tensor's own dtype.
Reading view_of(const Storage& storage, std::string_view dtype, std::int64_t first,
                const Layout& layout, std::optional<Dtype> bits_as) {
  const ElementType* type = std::ranges::find(element_types, dtype, &ElementType::name);
  if (type == std::end(element_types)) return unread_numbers(compose("elements of {}", dtype));
  if (layout.size() == 0) first = 0;
  const std::int64_t needed = (first + layout.span().hi) * type->width;
  if (needed > storage.count * storage.width) {
    fail_damaged("it needs {} bytes, but its storage has {}", needed,
                 storage.count * storage.width);
  }
  StoredArray array{Dtype::uint8, layout, storage.key,
                    storage.first * storage.width + first * type->width};
  if (type->dtype) {
    array.dtype = *type->dtype;
  } else if (bits_as && bits_of(*bits_as) == 8 * type->width) {
    array.dtype = *bits_as;
  } else if (dtype == "float8_e8m0fnu") {
    array.is_exponent = true;
  } else {
    return unread_numbers(compose("elements of {}; {} uint{} gives their bits", dtype,
                                  Setting::dtype, 8 * type->width));
  }
  return array;
}

/// Each version adds to (storage, offset, shape, strides): the second requires_grad, hooks and
/// perhaps flags, and the third a dtype before the flags.
Reading strided_tensor(Values arguments, bool tells_dtype, std::optional<Dtype> bits_as) {
  const Object* reference = object_in(item_of(arguments, 0));
  const auto storage = reference != nullptr ? storage_in(*reference) : std::nullopt;
  const std::optional<Dims> shape = dims_in(item_of(arguments, 2));
  const std::optional<Dims> strides = dims_in(item_of(arguments, 3));
  if (!storage) fail_damaged("it is a tensor without a storage");
  if (!shape || !strides || shape->size() != strides->size()) {
    return unread_numbers(compose("a tensor whose shape is not up to {} integers", max_rank));
  }
  // The flags say that the values are the stored ones' conjugates or negatives.
  if (const Object* flags = object_in(item_of(arguments, tells_dtype ? 7 : 6))) {
    if (!flags->items.empty()) {
      return unread_numbers("a view that is yet to be conjugated or negated; save its clone()");
    }
  }
  const std::string_view dtype =
      tells_dtype ? after_last_point(global_in(item_of(arguments, 6))) : storage->dtype;
  return view_of(*storage, dtype, count_in(arguments[1]), Layout(*shape, *strides), bits_as);
}

}  // namespace

std::string storage_key_in(const Value& value) {
  const auto* number = std::get_if<std::int64_t>(&value);
  return number != nullptr ? std::to_string(*number) : std::string(word_in(value));
}

std::optional<Storage> storage_in(const Object& object) {
  // ("storage", class, key, device, elements), and in the older form perhaps (key, first, count).
  if (object.kind != Object::Kind::persistent || word_in(object.items[0]) != "storage") {
    return std::nullopt;
  }
  const std::string_view type = global_in(item_of(object.items, 1));
  const ElementType* row =
      std::ranges::find(element_types, after_last_point(type), &ElementType::storage);
  if (type.empty() || type.ends_with('.') || row == std::end(element_types)) {
    fail("it has a storage of the unknown class '{}'", type);
  }
  Storage storage{storage_key_in(item_of(object.items, 2)), row->name, row->width,
                  count_in(item_of(object.items, 4))};
  const Values part = sequence_in(item_of(object.items, 5));
  storage.first = part.empty() ? 0 : count_in(item_of(part, 1));
  storage.count = part.empty() ? storage.elements : count_in(item_of(part, 2));
  if (storage.first + storage.count > storage.elements) {
    fail_damaged("a part of the storage '{}' reaches past its end", storage.key);
  }
  return storage;
}

Reading read_tensor(const Value& value, std::optional<Dtype> bits_as) {
  if (const Object* object = object_in(value, Object::Kind::persistent)) {
    const std::optional<Storage> storage = storage_in(*object);
    if (!storage) return {};
    return view_of(*storage, storage->dtype, 0, Layout({storage->count}), bits_as);
  }
  const Rebuilding call = rebuilding_of(value);
  const bool tells_dtype = call.function == "torch._utils._rebuild_tensor_v3";
  if (tells_dtype || call.function == "torch._utils._rebuild_tensor_v2" ||
      call.function == "torch._utils._rebuild_tensor") {
    return strided_tensor(call.arguments, tells_dtype, bits_as);
  }
  for (const auto& [function, reason] : unread_tensors) {
    if (call.function == function) return unread_numbers(std::string(reason));
  }
  if (call.function == "torch._utils._rebuild_meta_tensor_no_storage") {
    return Unsupported{"", "a tensor on the meta device, which has no values"};
  }
  if (call.subclass.empty()) return {};
  return unread_numbers(compose("a tensor of the class {}", call.subclass));
}

Value attributes_of_tensor(const Value& value) { return rebuilding_of(value).attributes; }

}  // namespace nxa::torch
