#include "formats/files/unpack.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "array/memory.hpp"
#include "attributes/conventions.hpp"
#include "attributes/numbers.hpp"
#include "base/fail.hpp"
#include "kernels/cast.hpp"
#include "kernels/copy.hpp"

namespace nxa {
namespace {

bool is_applied(const Attribute& attribute) { return marks_missing(attribute) || packs(attribute); }

bool is_unpacked_already(const ArrayInfo& info) {
  if (kind_of(info.dtype) == Kind::complex) return !has_packing(info.attributes);
  return std::ranges::none_of(info.attributes, is_applied);
}

ArrayInfo unpacked_info(ArrayInfo info) {
  if (is_unpacked_already(info)) return info;
  const bool has_wide_scaling =
      std::ranges::any_of(info.attributes, [](const Attribute& attribute) {
        const std::optional<Array> numbers = numbers_in(attribute.value);
        return scales_values(attribute) && numbers && bits_of(numbers->dtype()) == 64;
      });
  const bool is_narrow = bits_of(info.dtype) <= 16 || info.dtype == Dtype::float32;
  info.dtype = is_narrow && !has_wide_scaling ? Dtype::float32 : Dtype::float64;
  std::erase_if(info.attributes, [](const Attribute& attribute) {
    return is_applied(attribute) || attribute.name.starts_with("valid_");
  });
  return info;
}

/// The dtype as which the stored bits are meant.
Dtype meant_dtype(const ArrayInfo& info) {
  const Attribute* flag = find_attribute(info.attributes, "_Unsigned");
  if (flag == nullptr || !packs(*flag) || kind_of(info.dtype) != Kind::integer) {
    return info.dtype;
  }
  return *std::ranges::find_if(all_dtypes, [&](Dtype dtype) {
    return kind_of(dtype) == Kind::integer && !is_signed(dtype) &&
           bits_of(dtype) == bits_of(info.dtype);
  });
}

Array required_numbers(const Attribute& attribute) {
  const std::optional<Array> numbers = numbers_in(attribute.value);
  if (!numbers) fail("its {} is {}, not a number", attribute.name, to_json(attribute.value));
  return *numbers;
}

std::optional<double> one_number(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = find_attribute(attributes, name);
  if (attribute == nullptr) return std::nullopt;
  const auto numbers =
      elements_of<double>(cast_numbers(required_numbers(*attribute), Dtype::float64));
  if (numbers.size() != 1) fail("its {} holds {} numbers, not one", name, numbers.size());
  return numbers[0];
}

/// Turns stored elements into the floats that they mean.
class Unpacker {
 public:
  Unpacker(const ArrayInfo& stored, Dtype unpacked)
      : meant_(meant_dtype(stored)),
        unpacked_(unpacked),
        widen_(meant_, unpacked, Overflow::warn),
        scale_(one_number(stored.attributes, "scale_factor").value_or(1)),
        // Adding -0 changes nothing, not even a zero's sign.
        offset_(one_number(stored.attributes, "add_offset").value_or(-0.0)) {
    if (kind_of(meant_) == Kind::complex) {
      fail("it is {}, and only real numbers are packed", meant_);
    }
    for (const Attribute& attribute : stored.attributes) {
      if (marks_missing(attribute)) add_marks(required_numbers(attribute), stored.dtype);
    }
  }

  void operator()(const std::byte* from, std::byte* to, std::int64_t count) const {
    if (unpacked_ == Dtype::float32) return run(from, reinterpret_cast<float*>(to), count);
    run(from, reinterpret_cast<double*>(to), count);
  }

 private:
  /// A missing value.
  struct Mark {
    std::uint64_t bits = 0;  ///< As stored.
    double value = 0;
  };

  void add_marks(const Array& numbers, Dtype stored) {
    const bool is_integer = kind_of(numbers.dtype()) == Kind::integer;
    const Dtype wide = !is_integer                  ? Dtype::float64
                       : is_signed(numbers.dtype()) ? Dtype::int64
                                                    : Dtype::uint64;
    for (const std::uint64_t number : elements_of<std::uint64_t>(cast_numbers(numbers, wide))) {
      if (!is_integer && kind_of(stored) != Kind::floating) {
        if (const auto value = std::bit_cast<double>(number); value != std::trunc(value)) continue;
      }
      // Under _Unsigned, writers spell the same bits as -1 or as 255.
      if (!add_mark(number, wide, stored)) add_mark(number, wide, meant_);
    }
  }

  /// Returns false if `dtype` cannot hold the number, so that no element equals it.
  bool add_mark(std::uint64_t number, Dtype wide, Dtype dtype) {
    Mark mark;
    auto* bits = reinterpret_cast<std::byte*>(&mark.bits);
    const CastKernel narrow(wide, dtype, Overflow::warn);
    if (narrow(reinterpret_cast<const std::byte*>(&number), bits, 1)) return false;
    CastKernel(meant_, Dtype::float64, Overflow::warn)(
        bits, reinterpret_cast<std::byte*>(&mark.value), 1);
    const bool is_new = std::ranges::find(marks_, mark.bits, &Mark::bits) == marks_.end();
    if (is_new && !std::isnan(mark.value)) marks_.push_back(mark);
    return true;
  }

  /// The loops are over whole strips, so that the compiler vectorises them.
  template <class Float>
  void run(const std::byte* from, Float* to, std::int64_t count) const {
    constexpr std::int64_t strip = 512;
    constexpr Float nan = std::numeric_limits<Float>::quiet_NaN();
    const auto scale = static_cast<Float>(scale_);
    const auto offset = static_cast<Float>(offset_);
    const int width = width_of(meant_);
    const bool widens_exactly = kind_of(meant_) != Kind::integer || width < 8;
    std::array<Float, strip> values{};
    for (std::int64_t done = 0; done < count; done += strip, from += strip * width) {
      const std::int64_t size = std::min(strip, count - done);
      widen_(from, reinterpret_cast<std::byte*>(values.data()), size);
      for (const Mark& mark : marks_) {
        if (widens_exactly) {
          const auto missing = static_cast<Float>(mark.value);
          for (Float& value : values) value = value == missing ? nan : value;
          continue;
        }
        for (std::int64_t i = 0; i < size; ++i) {
          if (std::memcmp(from + i * 8, &mark.bits, 8) == 0) values[i] = nan;
        }
      }
      for (Float& value : values) value = value * scale + offset;
      std::copy_n(values.begin(), size, to + done);
    }
  }

  Dtype meant_;
  Dtype unpacked_;
  CastKernel widen_;
  double scale_;
  double offset_;
  std::vector<Mark> marks_;
};

SourceTraits unpacked_traits(SourceTraits traits, Dtype dtype) {
  traits.dtype = dtype;
  traits.in_memory = false;
  return traits;
}

/// What both kinds of source pass on to the stored one.
template <class Base>
class Unpacked : public Base {
 public:
  Unpacked(std::shared_ptr<Base> stored, Unpacker unpacker, Dtype dtype)
      : Base(unpacked_traits(stored->traits(), dtype)),
        stored_(std::move(stored)),
        unpacker_(std::move(unpacker)),
        stored_width_(width_of(stored_->traits().dtype)) {}

  void set_cache_bytes(std::int64_t bytes) override {
    stored_->set_cache_bytes(bytes / width_of(this->traits().dtype) * stored_width_);
  }
  void finish() override { stored_->finish(); }

 protected:
  std::shared_ptr<Base> stored_;
  Unpacker unpacker_;
  int stored_width_;
};

class UnpackedRuns final : public Unpacked<FlatSource> {
 public:
  using Unpacked::Unpacked;

  void read_run(std::int64_t position, std::int64_t count, std::byte* to) override {
    thread_local Scratch scratch;
    std::byte* stored = scratch.take(count * stored_width_);
    stored_->read_run(position, count, stored);
    unpacker_(stored, to, count);
  }
};

class UnpackedBoxes final : public Unpacked<Source> {
 public:
  using Unpacked::Unpacked;

  void read(const Box& box, const Block& to) override {
    thread_local Scratch stored_scratch;
    thread_local Scratch dense_scratch;
    const std::int64_t count = to.size();
    std::byte* stored = stored_scratch.take(count * stored_width_);
    stored_->read(box, dense_block(stored, stored_->traits().dtype, box.count));
    if (is_dense(to)) return unpacker_(stored, to.data, count);
    std::byte* dense = dense_scratch.take(count * width_of(to.dtype));
    unpacker_(stored, dense, count);
    copy_block(dense_block(dense, to.dtype, box.count), to);
  }
};

OpenArray unpack(OpenArray array) {
  if (is_unpacked_already(array.info)) return array;
  try {
    const ArrayInfo info = unpacked_info(array.info);
    const Unpacker unpacker(array.info, info.dtype);
    if (const auto flat = std::dynamic_pointer_cast<FlatSource>(array.source)) {
      return {info, std::make_shared<UnpackedRuns>(flat, unpacker, info.dtype)};
    }
    return {info, std::make_shared<UnpackedBoxes>(array.source, unpacker, info.dtype)};
  } catch (const Error&) {
    rethrow_in(array.source->traits().name + ": cannot unpack it");
  }
}

class UnpackingReader final : public Reader {
 public:
  explicit UnpackingReader(std::unique_ptr<Reader> stored) : stored_(std::move(stored)) {}

  Contents list(const std::string& name) override { return unpacked(stored_->list(name)); }

  std::optional<OpenArray> open(const std::string& name) override {
    std::optional<OpenArray> array = stored_->open(name);
    return array ? std::optional(unpack(*std::move(array))) : std::nullopt;
  }

  Contents walk(const std::string& name, const Visit& visit) override {
    return unpacked(stored_->walk(name, [&](const OpenArray& array) { visit(unpack(array)); }));
  }

  void finish() override { stored_->finish(); }
  void verify_rest() override { stored_->verify_rest(); }

  [[nodiscard]] Reader& stored() { return *stored_; }

 private:
  static Contents unpacked(Contents contents) {
    for (ArrayInfo& info : contents.arrays) info = unpacked_info(std::move(info));
    return contents;
  }

  std::unique_ptr<Reader> stored_;
};

}  // namespace

std::unique_ptr<Reader> unpacking(std::unique_ptr<Reader> reader) {
  return std::make_unique<UnpackingReader>(std::move(reader));
}

Reader& stored_reader(Reader& reader) {
  auto* unpacker = dynamic_cast<UnpackingReader*>(&reader);
  return unpacker != nullptr ? unpacker->stored() : reader;
}

bool warn_of_packing(const OpenArray& array, std::string_view action, const Warn& warn) {
  std::vector<std::string_view> names;
  for (const Attribute& attribute : array.info.attributes) {
    if (packs(attribute)) names.emplace_back(attribute.name);
  }
  if (!names.empty() && warn) {
    warn(compose("{}: {} the values as stored; {} applies {}", array.source->traits().name, action,
                 Setting::unpack, fmt::join(names, ", ")));
  }
  return !names.empty();
}

}  // namespace nxa
