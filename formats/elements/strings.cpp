#include "formats/elements/strings.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "array/axes.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "engine/execute.hpp"
#include "kernels/copy.hpp"
#include "kernels/unaligned.hpp"

namespace nxa {
namespace {

constexpr std::size_t count_bytes = sizeof(std::uint32_t);

/// Hands on an array's bytes in C order.
class ByteRuns final : public FlatSink {
 public:
  using Take = std::function<void(std::string_view)>;

  ByteRuns(Dtype dtype, const Dims& shape, Take take)
      : FlatSink(shape, /*sequential=*/true), width_(width_of(dtype)), take_(std::move(take)) {}

  void write_run(std::int64_t /*position*/, std::int64_t count, std::byte* values) override {
    take_({reinterpret_cast<const char*>(values), std::size_t(count * width_)});
  }

 private:
  int width_;
  Take take_;
};

class StringSource final : public Source {
 public:
  StringSource(std::shared_ptr<Source> stored, Text text, const Dims& shape, bool is_counted)
      : Source({stored->traits().name, Dtype::int64, Layout(shape)}),
        stored_(std::move(stored)),
        text_(std::move(text)),
        is_counted_(is_counted) {}

  void read(const Box& box, const Block& to) override {
    load();
    Dims strides = traits().layout.strides();
    const std::int64_t* first = numbers_.data() + dot(box.start, strides);
    for (int axis = 0; axis < box.rank(); ++axis) strides[axis] *= box.step[axis];
    copy_block({reinterpret_cast<const std::byte*>(first), Dtype::int64, box.count, strides}, to);
  }

  void finish() override {
    if (stored_->traits().sequential) load();
  }

 private:
  void load() {
    const std::scoped_lock lock(mutex_);
    if (is_loaded_) return;
    const std::int64_t count = traits().layout.size();
    named([&] { check_string_count(count); });
    numbers_.clear();
    std::string pending;
    ByteRuns runs(stored_->traits().dtype, stored_->traits().layout.shape(),
                  [&](std::string_view run) {
                    pending += run;
                    named([&] { pending.erase(0, take_whole_strings(pending)); });
                  });
    execute(graph::load(stored_), runs, {.threads = 1, .memory = 16 << 20});
    if (!is_counted_ && text_.width == 0) numbers_.resize(count);
    if (!pending.empty() || std::ssize(numbers_) != count)
      fail_damaged("{}: its bytes are not those of {} strings", traits().name, count);
    is_loaded_ = true;
  }

  void named(const std::function<void()>& step) const try { step(); } catch (const Error&) {
    rethrow_in(traits().name);
  }

  /// Returns the bytes that they took.
  std::size_t take_whole_strings(std::string_view bytes) {
    std::size_t taken = 0;
    while (std::ssize(numbers_) < traits().layout.size()) {
      std::string_view rest = bytes.substr(taken);
      if (is_counted_ && rest.size() < count_bytes) break;
      const std::size_t size = is_counted_ ? take_count(rest) : padded_bytes(text_);
      if (rest.size() < size) break;
      numbers_.push_back(is_counted_ ? text_.lexicon->number_of(rest.substr(0, size))
                                     : number_of_padded(rest.substr(0, size), text_));
      taken = bytes.size() - rest.size() + size;
    }
    return taken;
  }

  std::shared_ptr<Source> stored_;
  Text text_;
  bool is_counted_;
  std::mutex mutex_;
  bool is_loaded_ = false;
  std::vector<std::int64_t> numbers_;
};

char32_t code_point_of(std::string_view character) {
  const auto first = static_cast<unsigned char>(character[0]);
  if (character.size() == 1) return first;
  char32_t code = first & (0x7fU >> character.size());
  for (const char next : character.substr(1)) code = code << 6 | (next & 0x3f);
  return code;
}

}  // namespace

std::int64_t padded_bytes(const Text& text) { return text.is_bytes ? text.width : 4 * text.width; }

std::int64_t number_of_padded(std::string_view stored, const Text& text) {
  std::string string;
  for (std::int64_t k = 0; !text.is_bytes && k < text.width; ++k) {
    const auto code = load_unaligned<std::uint32_t>(std::as_bytes(std::span(stored)).data(), k);
    if (code > 0x10ffff) fail_damaged("a string holds {:#x}, which is no character", code);
    append_utf8(string, code);
  }
  if (!text.is_bytes) stored = string;
  return text.lexicon->number_of(stored.substr(0, stored.find_last_not_of('\0') + 1));
}

void append_padded(std::string& bytes, std::string_view string, const Text& text) {
  const std::size_t end = bytes.size() + padded_bytes(text);
  if (text.is_bytes) bytes += string;
  while (!text.is_bytes && !string.empty()) {
    const int size = character_bytes(string);
    append_count(bytes, code_point_of(string.substr(0, size)));
    string.remove_prefix(size);
  }
  if (bytes.size() > end) fail("a string is longer than its array's width of {}", text.width);
  bytes.resize(end);
}

void append_count(std::string& bytes, std::size_t count) {
  for (std::size_t k = 0; k < count_bytes; ++k) bytes += char(count >> 8 * k);
}

std::size_t take_count(std::string_view& bytes) {
  if (bytes.size() < count_bytes) fail_damaged("it is cut off");
  const auto count = load_unaligned<std::uint32_t>(std::as_bytes(std::span(bytes)).data());
  bytes.remove_prefix(count_bytes);
  return count;
}

std::shared_ptr<Source> padded_strings(std::shared_ptr<Source> stored, Text text) {
  Dims shape = stored->traits().layout.shape();
  shape.erase(shape.size() - 1);
  return std::make_shared<StringSource>(std::move(stored), std::move(text), shape,
                                        /*is_counted=*/false);
}

std::shared_ptr<Source> counted_strings(std::shared_ptr<Source> stored, Text text,
                                        const Dims& shape) {
  return std::make_shared<StringSource>(std::move(stored), std::move(text), shape,
                                        /*is_counted=*/true);
}

std::vector<std::int64_t> gathered_strings(const Dims& shape, const FillSink& fill) {
  check_string_count(product(shape));
  std::vector<std::int64_t> numbers(product(shape));
  auto* next = reinterpret_cast<char*>(numbers.data());
  ByteRuns runs(Dtype::int64, shape,
                [&](std::string_view run) { next += run.copy(next, run.size()); });
  fill(runs);
  return numbers;
}

void check_text_bytes(std::int64_t bytes) {
  if (bytes > max_text_bytes)
    fail("its strings would take more than the limit of {}", size_text(max_text_bytes));
}

FillSink filler_of(std::string_view bytes) {
  const Array array(Dtype::uint8, Dims{std::ssize(bytes)});
  const Claim claim(array.buffer());
  std::ranges::copy(std::as_bytes(std::span(bytes)), claim.writable_bytes().begin());
  return [array](Sink& sink) { execute(graph::load(array), sink, {.memory = 16 << 20}); };
}

}  // namespace nxa
