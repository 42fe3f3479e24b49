#include "attributes/attributes.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>
#include <utility>

#include "array/dtype.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

std::optional<Array> numbers_spelled(std::span<const std::string> texts, const Dims& shape) {
  std::vector<double> numbers;
  for (const std::string& text : texts) {
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, numbers.emplace_back());
    if (stop != end || error != std::errc()) return std::nullopt;
  }
  return array_of(Dtype::float64, shape, numbers);
}

}  // namespace

const Attribute* find_attribute(const Attributes& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

void set_attribute(Attributes& attributes, Attribute attribute) {
  const auto found = std::ranges::find(attributes, attribute.name, &Attribute::name);
  if (found == attributes.end()) {
    attributes.push_back(std::move(attribute));
  } else {
    *found = std::move(attribute);
  }
}

void remove_attribute(Attributes& attributes, std::string_view name) {
  std::erase_if(attributes, [&](const Attribute& attribute) { return attribute.name == name; });
}

std::string text_of(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = find_attribute(attributes, name);
  if (attribute == nullptr) return "";
  const Attribute::Value value = unshelved({*attribute})[0].value;
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  const auto* texts = std::get_if<std::vector<std::string>>(&value);
  return texts != nullptr && texts->size() == 1 ? texts->front() : "";
}

bool same_value(const Attribute::Value& a, const Attribute::Value& b) {
  if (const auto* shelved = std::get_if<Shelved>(&a)) return same_value(shelved->load().value, b);
  if (std::holds_alternative<Shelved>(b)) return same_value(b, a);
  if (a.index() != b.index()) return false;
  if (const auto* text = std::get_if<std::string>(&a)) return *text == std::get<std::string>(b);
  if (const auto* json = std::get_if<JsonText>(&a)) return json->text == std::get<JsonText>(b).text;
  if (const auto* texts = std::get_if<std::vector<std::string>>(&a)) {
    return *texts == std::get<std::vector<std::string>>(b);
  }
  const auto& first = std::get<Array>(a);
  const auto& second = std::get<Array>(b);
  if (first.dtype() != second.dtype() || first.shape() != second.shape()) return false;
  // A cast to their own dtype packs them from the start of a fresh buffer.
  return std::ranges::equal(Claim(cast_numbers(first, first.dtype()).buffer()).bytes(),
                            Claim(cast_numbers(second, first.dtype()).buffer()).bytes());
}

std::optional<Array> numbers_in(const Attribute::Value& value) {
  if (const auto* numbers = std::get_if<Array>(&value)) return *numbers;
  if (const auto* text = std::get_if<std::string>(&value)) return numbers_spelled({text, 1}, {});
  const auto* texts = std::get_if<std::vector<std::string>>(&value);
  if (texts == nullptr || texts->empty()) return std::nullopt;
  return numbers_spelled(*texts, {std::ssize(*texts)});
}

CastNumbers cast_noting_range(const Array& numbers, Dtype dtype) {
  Array result(dtype, numbers.shape());
  const std::int64_t count = numbers.size();
  if (count == 0) return {result};

  const Claim source(numbers.buffer());
  const std::int64_t first = numbers.layout().offset();
  std::vector<std::byte> unpacked(is_sub_byte(numbers.dtype()) ? count : 0);
  const std::byte* from = unpacked.data();
  if (unpacked.empty()) {
    from = source.bytes().data() + first * width_of(numbers.dtype());
  } else {
    unpack_elements(source.bytes().data(), first, count, bits_of(numbers.dtype()), unpacked.data());
  }

  const Claim target(result.buffer());
  std::byte* to = target.writable_bytes().data();
  std::vector<std::byte> to_pack(is_sub_byte(dtype) ? count : 0);
  const CastKernel kernel(numbers.dtype(), dtype, Overflow::warn);
  const bool lost_range = kernel(from, to_pack.empty() ? to : to_pack.data(), count);
  if (!to_pack.empty()) pack_elements(to_pack.data(), 0, count, bits_of(dtype), to);
  return {result, lost_range};
}

Array cast_numbers(const Array& numbers, Dtype dtype) {
  const CastNumbers result = cast_noting_range(numbers, dtype);
  if (result.lost_range) fail("an attribute's {} values do not fit {}", numbers.dtype(), dtype);
  return result.numbers;
}

std::vector<double> as_doubles(const Array& numbers) {
  return elements_of<double>(cast_noting_range(numbers, Dtype::float64).numbers);
}

}  // namespace nxa
