#include "formats/elements/text_sink.hpp"

#include <utility>

namespace nxa {
namespace {

/// Text may be many times the size of its elements. A thread that has this much waits for its turn.
constexpr std::size_t most_held_bytes = 2 << 20;

}  // namespace

TextSink::TextSink(const File& file, Dims shape, NumberStyle style, std::vector<std::string> after)
    : Sink({.sequential = true}),
      file_(&file),
      shape_(std::move(shape)),
      style_(style),
      after_(std::move(after)) {}

std::optional<TwinTerms> TextSink::terms() const {
  return TwinTerms{.terms = packed(shape_, style_, after_)};
}

std::unique_ptr<Sink> TextSink::twin(Cargo& terms) {
  std::unique_ptr<TextSink> twin(new TextSink);
  terms(twin->shape_, twin->style_, twin->after_);
  return twin;
}

void TextSink::write(const Box& box, const Block& values, const WaitForTurn& wait_for_turn) {
  thread_local std::string text;
  text.clear();
  const NumberText number(values.dtype, style_);
  const int width = width_of(values.dtype);
  const std::int64_t count = values.size();
  Dims index = box.start;
  for (std::int64_t i = 0; i < count; ++i) {
    number.append(values.data + i * width, text);
    for (const char c : after_[step_and_count_ends(index, shape_)]) text += c;
    if (text.size() >= most_held_bytes || i + 1 == count) {
      wait_for_turn();
      const std::span bytes = std::as_bytes(std::span(text));
      file_ != nullptr ? file_->write(bytes) : mail().send(0, {bytes.begin(), bytes.end()});
      text.clear();
    }
  }
}

}  // namespace nxa
