#include "formats/safetensors/header_first_writer.hpp"

#include <unordered_set>

#include "base/fail.hpp"
#include "base/names.hpp"

namespace nxa::safetensors {

void HeaderFirstWriter::announce(std::span<const ArraySpec> arrays) {
  std::unordered_set<std::string_view> names(arrays.size());
  tensors_.reserve(arrays.size());
  for (const ArraySpec& spec : arrays) {
    check_text_name(name_, spec.name);
    try {
      if (!names.insert(spec.name).second) fail("two arrays have that name");
      tensors_.push_back(make_tensor(spec.name, spec.dtype, spec.shape));
    } catch (const Error&) {
      rethrow_in(label_of(name_, spec.name));
    }
  }
}

bool HeaderFirstWriter::add_group(const GroupInfo& group) {
  Metadata* metadata = metadata_of(group.name);
  if (metadata == nullptr) return false;
  Attributes attributes = group.attributes;
  recoder_.recode(attributes, name_);
  for (const auto& [key, value] : attributes) {
    const auto* text = std::get_if<std::string>(&value);
    (*metadata)[key] = text != nullptr ? *text : to_json(value);
  }
  return true;
}

void HeaderFirstWriter::add_array(const ArraySpec& spec, const Fill& fill) {
  if (added_ == tensors_.size() || tensors_[added_].name != spec.name) {
    fail("{}: the array was not announced", label_of(name_, spec.name));
  }
  if (added_++ == 0) start();
  add(spec, fill);
}

void HeaderFirstWriter::commit() {
  if (added_ != tensors_.size()) fail("{}: an announced array is missing", name_);
  if (tensors_.empty()) start();
  finish();
}

}  // namespace nxa::safetensors
