#include "nxa/variable.hpp"

#include "attributes/conventions.hpp"
#include "ops/meaning.hpp"

namespace nxa {
namespace {

const ops::Meaning& meaning_or_none(const Expr& values) {
  static const ops::Meaning none;
  return ops::meaning_of(values) ? *ops::meaning_of(values) : none;
}

}  // namespace

const std::string& Variable::name() const { return meaning_or_none(values_).name; }

void Variable::set_name(std::string name) {
  values_ =
      ops::with_meaning(values_, [&](ops::Meaning& meaning) { meaning.name = std::move(name); });
}

const Attributes& Variable::attributes() const {
  static const Attributes none;
  const std::shared_ptr<const Attributes>& attributes = meaning_or_none(values_).attributes;
  return attributes ? *attributes : none;
}

void Variable::set_attribute(std::string name, Attribute::Value value) {
  Attribute attribute{std::move(name), std::move(value)};
  // With an integer scale, readers would compute in the stored dtype.
  const auto* numbers = std::get_if<Array>(&attribute.value);
  if (scales_values(attribute) && numbers != nullptr &&
      kind_of(numbers->dtype()) < Kind::floating) {
    attribute.value = cast_numbers(*numbers, Dtype::float64);
  }
  if (attribute.name == "_FillValue") {
    values_ = ops::with_meaning(values_, [](ops::Meaning& meaning) { meaning.masked = true; });
  }
  Attributes changed = attributes();
  nxa::set_attribute(changed, std::move(attribute));
  set_attributes(std::move(changed));
}

void Variable::set_attributes(Attributes attributes) {
  values_ = ops::with_meaning(values_, [&](ops::Meaning& meaning) {
    meaning.attributes = std::make_shared<const Attributes>(std::move(attributes));
  });
}

Encoding Variable::encoding() const {
  const ops::Meaning& meaning = meaning_or_none(values_);
  Encoding encoding = meaning.encoding;
  if (meaning.encoded_shape != values_.shape()) encoding.chunks = encoding.shards = std::nullopt;
  return encoding;
}

void Variable::set_encoding(Encoding encoding) {
  values_ = ops::with_meaning(values_, [&](ops::Meaning& meaning) {
    meaning.encoding = std::move(encoding);
    meaning.format = "";
    meaning.encoded_shape = values_.shape();
  });
}

const Packing* Variable::packing() const {
  const std::optional<ops::Packed>& packed = meaning_or_none(values_).packed;
  return packed ? packed->packing.get() : nullptr;
}

}  // namespace nxa
