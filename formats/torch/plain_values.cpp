#include "formats/torch/plain_values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <complex>

#include "formats/torch/numpy_objects.hpp"
#include "nxa/access.hpp"

namespace nxa::torch {
namespace {

using namespace std::string_view_literals;

/// Their first argument, if they have one, holds their items.
constexpr std::array filled_by_argument{"builtins.set"sv,
                                        "builtins.frozenset"sv,
                                        "collections.Counter"sv,
                                        "torch.Size"sv,
                                        "torch.jit._pickle.restore_type_tag"sv,
                                        "torch.jit._pickle.build_boollist"sv,
                                        "torch.jit._pickle.build_doublelist"sv,
                                        "torch.jit._pickle.build_intlist"sv,
                                        "torch.jit._pickle.build_tensorlist"sv};

/// Their state holds their items.
constexpr std::array namespaces{"argparse.Namespace"sv, "types.SimpleNamespace"sv};

bool is_none(const Value& value) { return std::holds_alternative<std::monostate>(value); }

Container items_of(const Object& object) {
  return {object.has_pairs, {object.added().begin(), object.added().end()}};
}

std::optional<Container> builtin_container(const Value& value) {
  for (const Object::Kind kind : {Object::Kind::sequence, Object::Kind::dict}) {
    if (const Object* object = object_in(value, kind)) return items_of(*object);
  }
  return std::nullopt;
}

/// Its state is passed over: that of a state dict only has the versions of its modules.
std::optional<Container> ordered_dict(const Object& call) {
  Container dict = items_of(call);
  if (!dict.has_keys && !dict.items.empty()) return std::nullopt;
  dict.has_keys = true;
  // Python 2 gives it a list of pairs.
  for (const Value& pair : sequence_in(item_of(call.arguments(), 0))) {
    const Values both = sequence_in(pair);
    if (both.size() != 2) return std::nullopt;
    dict.items.insert(dict.items.end(), both.begin(), both.end());
  }
  return dict;
}

template <class Number>
Attribute::Value single_number(Number number) {
  return from_vector(std::vector{number}, {});
}

/// A seed may take all 64 bits, and a generator's state more.
Attribute::Value big_integer(const std::string& digits) {
  std::uint64_t number = 0;
  const bool fits =
      std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
  return fits ? single_number(number) : JsonText{digits};
}

/// The words among `parts`, or nothing if there is anything else but a device's number.
std::optional<Attribute::Value> joined(Values parts, char separator) {
  constexpr std::size_t most_parts = 256;
  if (parts.size() > most_parts) return std::nullopt;
  std::string text;
  for (const Value& part : parts) {
    const auto* number = std::get_if<std::int64_t>(&part);
    if (number == nullptr && word_in(part).empty()) return std::nullopt;
    if (!text.empty() && text.back() != separator) text += separator;
    text += number != nullptr ? std::to_string(*number) : std::string(word_in(part));
  }
  return text;
}

std::optional<Attribute::Value> value_of_call(const Object& call, std::string_view name) {
  const Values arguments = call.arguments();
  if (name == "torch.device" || name == "torch.torch_version.TorchVersion") {
    return joined(arguments, ':');
  }
  if (name.starts_with("pathlib.") && name.ends_with("Path")) return joined(arguments, '/');
  if (name != "builtins.complex" || arguments.size() != 2) return std::nullopt;
  const auto* real = std::get_if<double>(&arguments.front());
  const auto* imaginary = std::get_if<double>(&arguments.back());
  if (real == nullptr || imaginary == nullptr) return std::nullopt;
  return single_number(std::complex(*real, *imaginary));
}

}  // namespace

std::optional<Container> container_in(const Value& value) {
  const Object* call = object_in(value, Object::Kind::call);
  if (call == nullptr) return builtin_container(value);
  const std::string_view name = class_of(value);
  if (name == "collections.OrderedDict" || name == "collections.defaultdict") {
    return ordered_dict(*call);
  }
  const bool is_bare = call->added().empty();
  if (is_bare && std::ranges::count(filled_by_argument, name) > 0) {
    return call->arguments().empty() ? Container() : builtin_container(call->arguments()[0]);
  }
  if (is_bare && std::ranges::count(namespaces, name) > 0) {
    return is_none(call->state()) ? Container{true} : builtin_container(call->state());
  }
  if (name == "collections.deque" && sequence_in(item_of(call->arguments(), 0)).empty()) {
    return items_of(*call);
  }
  // A subclass of dict or list that adds only methods, as Lightning's for hyperparameters does.
  const bool has_only_items = call->arguments().empty() && is_none(call->state());
  if (has_only_items && (!is_bare || name.ends_with(".AttributeDict"))) return items_of(*call);
  return std::nullopt;
}

std::optional<Attribute::Value> single_value(const Pickle& pickle, const Value& value) {
  if (is_none(value)) return JsonText{"null"};
  if (const auto* truth = std::get_if<bool>(&value)) return single_number(*truth);
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return single_number(*integer);
  if (const auto* real = std::get_if<double>(&value)) return single_number(*real);
  if (const Object* string = string_in(value)) return pickle.text_of(*string);
  if (const std::string_view global = global_in(value); !global.empty()) return std::string(global);
  const Object& object = *object_in(value);
  if (object.kind == Object::Kind::big_integer) return big_integer(object.text);
  if (object.kind != Object::Kind::call) return std::nullopt;
  if (auto scalar = numpy_plain_value(pickle, value)) return scalar;
  return value_of_call(object, class_of(value));
}

}  // namespace nxa::torch
