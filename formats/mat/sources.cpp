#include "formats/mat/sources.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "array/memory.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/elements/flat.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"

namespace nxa::mat {
namespace {

constexpr std::int64_t strip_elements = 16 << 10;

/// One run of stored numbers, as another dtype.
class Part {
 public:
  Part(std::shared_ptr<ByteSource> bytes, const Numbers& numbers, bool is_big_endian, Dtype dtype)
      : bytes_(std::move(bytes)), numbers_(numbers), is_big_endian_(is_big_endian), dtype_(dtype) {}

  [[nodiscard]] ByteSource& bytes() const { return *bytes_; }

  /// At most `strip_elements`.
  void read(std::int64_t position, std::int64_t count, std::byte* to,
            const std::string& name) const {
    thread_local Scratch scratch;
    const int width = width_of(numbers_.dtype);
    std::byte* stored = scratch.take(count * width);
    bytes_->read(numbers_.offset + position * width, {stored, std::size_t(count * width)});
    if (is_big_endian_) swap_bytes(stored, count, width);
    if (CastKernel(numbers_.dtype, dtype_, Overflow::warn)(stored, to, count)) {
      fail_damaged("{}: the data is damaged: it holds a value that {} does not", name, dtype_);
    }
  }

 private:
  std::shared_ptr<ByteSource> bytes_;
  Numbers numbers_;
  bool is_big_endian_;
  Dtype dtype_;
};

/// For numbers that are stored narrower than their class, or in two parts.
class ConvertedSource final : public FlatSource {
 public:
  ConvertedSource(SourceTraits traits, Matrix matrix, std::shared_ptr<ByteSource> bytes)
      : FlatSource(std::move(traits)),
        matrix_(std::move(matrix)),
        part_dtype_(part_of(matrix_.info.dtype)),
        real_(std::move(bytes), matrix_.real, matrix_.is_big_endian, part_dtype_) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    thread_local Scratch scratch;
    const int width = width_of(part_dtype_);
    const int step = width_of(traits().dtype);
    for (std::int64_t done = 0; done < count; done += strip_elements) {
      const std::int64_t length = std::min(count - done, strip_elements);
      std::byte* out = to + done * step;
      if (!matrix_.find_imaginary) {
        real_.read(position + done, length, out, traits().name);
        continue;
      }
      std::byte* values = scratch.take(length * width);
      for (const Part* part : {&std::as_const(real_), &imaginary()}) {
        part->read(position + done, length, values, traits().name);
        copy_words(values, width, std::exchange(out, out + width), step, length, width);
      }
    }
  }

  void finish() override { (imaginary_ ? *imaginary_ : real_).bytes().read_to_end(); }

 private:
  const Part& imaginary() {
    const std::scoped_lock lock(mutex_);
    if (!imaginary_) {
      const std::shared_ptr<ByteSource> bytes = matrix_.open();
      imaginary_.emplace(bytes, matrix_.find_imaginary(*bytes), matrix_.is_big_endian, part_dtype_);
    }
    return *imaginary_;
  }

  Matrix matrix_;
  Dtype part_dtype_;
  Part real_;
  std::mutex mutex_;
  std::optional<Part> imaginary_;
};

bool is_surrogate(char32_t unit, char32_t first) { return unit >= first && unit < first + 0x400; }

/// MATLAB counts a character past U+FFFF twice, and SciPy once.
std::u32string units_of_utf8(std::string_view text, std::int64_t wanted) {
  const auto starts = std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
  std::u32string units;
  while (!text.empty()) {
    const int length = character_bytes(text);
    char32_t code = static_cast<unsigned char>(text[0]) & (length == 1 ? 0xff : 0x7f >> length);
    for (int i = 1; i < length; ++i) code = code << 6 | (text[i] & 0x3f);
    text.remove_prefix(length);
    if (code > 0xffff && starts != wanted) {
      units += char32_t(0xd7c0 + (code >> 10));
      code = 0xdc00 + (code & 0x3ff);
    }
    units += code;
  }
  return units;
}

/// Reads all of the matrix when its first string is asked for.
class TextSource final : public FlatSource {
 public:
  TextSource(SourceTraits traits, Matrix matrix)
      : FlatSource(std::move(traits)), matrix_(std::move(matrix)) {}

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    if (matrix_.real.bytes == 0) {
      std::fill_n(to, count * width_of(traits().dtype), std::byte{0});  // The number of "".
      return;
    }
    const std::scoped_lock lock(mutex_);
    if (numbers_.empty()) numbers_ = read_strings();
    std::ranges::copy(std::as_bytes(std::span(numbers_).subspan(position, count)), to);
  }

 private:
  [[nodiscard]] std::u32string read_units(std::int64_t count) const {
    const Numbers& stored = matrix_.real;
    const Part part(matrix_.open(), stored, matrix_.is_big_endian, Dtype::uint32);
    std::u32string units;
    if (stored.is_utf8) {
      std::string text(stored.bytes, '\0');
      part.bytes().read(stored.offset, std::as_writable_bytes(std::span(text)));
      units = units_of_utf8(text, count);
    } else {
      units.resize(stored.bytes / width_of(stored.dtype));
      for (std::int64_t done = 0; done < std::ssize(units); done += strip_elements) {
        part.read(done, std::min(std::ssize(units) - done, strip_elements),
                  reinterpret_cast<std::byte*>(&units[done]), traits().name);
      }
    }
    part.bytes().read_to_end();
    if (std::ssize(units) == count) return units;
    fail_damaged("{}: the data is damaged: it has {} characters, not {}", traits().name,
                 units.size(), count);
  }

  [[nodiscard]] std::vector<std::int64_t> read_strings() const {
    const std::int64_t count = traits().layout.size();
    check_string_count(count);
    const std::u32string units = read_units(count * matrix_.characters);
    std::vector<std::int64_t> numbers(count);
    std::string string;
    for (std::int64_t row = 0; row < count; ++row) {
      string.clear();
      for (std::int64_t at = row; at < std::ssize(units); at += count) {
        char32_t code = units[at];
        if (is_surrogate(code, 0xd800) && at + count < std::ssize(units) &&
            is_surrogate(units[at + count], 0xdc00)) {
          at += count;
          code = ((code - 0xd7c0) << 10) + (units[at] & 0x3ff);
        }
        const bool is_character =
            code <= 0x10ffff && !is_surrogate(code, 0xd800) && !is_surrogate(code, 0xdc00);
        append_utf8(string, is_character ? code : 0xfffd);
      }
      string.erase(string.find_last_not_of('\0') + 1);
      numbers[row] = matrix_.info.text.value().lexicon->number_of(string);
    }
    return numbers;
  }

  Matrix matrix_;
  std::mutex mutex_;
  std::vector<std::int64_t> numbers_;
};

}  // namespace

void describe_numbers(Matrix& matrix, Dtype dtype, const Dims& extents) {
  Dims shape = extents;
  std::ranges::reverse(shape);
  matrix.info.dtype = dtype;
  matrix.info.layout = Layout(shape);
  matrix.info.stored_bytes = matrix.real.bytes * (matrix.find_imaginary ? 2 : 1);
}

void describe_text(Matrix& matrix, Dims extents) {
  matrix.characters = extents.back();
  extents.pop_back();
  describe_numbers(matrix, Dtype::int64, extents);
  matrix.info.text.emplace();
}

std::shared_ptr<Source> source_of(const Matrix& matrix, std::string name) {
  SourceTraits traits{std::move(name), matrix.info.dtype, matrix.info.layout};
  if (matrix.info.text) return std::make_shared<TextSource>(std::move(traits), matrix);
  std::shared_ptr<ByteSource> bytes = matrix.open();
  if (matrix.real.dtype == traits.dtype) {
    return flat_source(std::move(bytes), std::move(traits),
                       {.offset = matrix.real.offset, .big_endian = matrix.is_big_endian});
  }
  traits.sequential = bytes->is_stream();
  traits.read_price = bytes->price();
  return std::make_shared<ConvertedSource>(std::move(traits), matrix, std::move(bytes));
}

}  // namespace nxa::mat
