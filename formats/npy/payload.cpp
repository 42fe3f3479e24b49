#include "formats/npy/payload.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/npy/header.hpp"

namespace nxa::npy {

Payload payload_of(const ArraySpec& spec, const FillSink& fill) {
  if (!spec.text) {
    return {make_header(descr_of(spec.dtype), spec.shape, spec.dtype == Dtype::bit), spec.dtype,
            spec.shape, fill};
  }
  const std::vector<std::int64_t> numbers = gathered_strings(spec.shape, fill);
  Text text = *spec.text;
  const Lexicon& lexicon = *text.lexicon;
  text.is_bytes = text.is_bytes || !std::ranges::all_of(numbers, [&](std::int64_t number) {
                    return is_utf8(lexicon.at(number));
                  });
  const auto starts_element = [&](char byte) { return text.is_bytes || (byte & 0xc0) != 0x80; };
  text.width = std::max<std::int64_t>(text.width, 1);
  for (const std::int64_t number : numbers)
    text.width = std::max(text.width, std::ranges::count_if(lexicon.at(number), starts_element));

  const std::int64_t size = total_bytes(std::ssize(numbers), padded_bytes(text));
  check_text_bytes(size);
  std::string bytes;
  bytes.reserve(size);
  for (const std::int64_t number : numbers) append_padded(bytes, lexicon.at(number), text);
  const std::string descr = fmt::format("{}{}", text.is_bytes ? "|S" : "<U", text.width);
  return {make_header(descr, spec.shape, /*is_bit=*/false), Dtype::uint8, {size}, filler_of(bytes)};
}

}  // namespace nxa::npy
