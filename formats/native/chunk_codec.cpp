#include "formats/native/chunk_codec.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <vector>

#include "base/fail.hpp"
#include "formats/codecs/codecs.hpp"
#include "formats/native/predictor.hpp"
#include "kernels/copy.hpp"

namespace nxa::native {
namespace {

// A frame and its tables would outweigh what fewer bytes can save.
constexpr std::int64_t least_compressed_bytes = 128;
constexpr std::int64_t least_plane_bytes = 256;

constexpr std::int64_t trial_places = 4;
constexpr std::int64_t trial_place_bytes = 4096;

// For fewer bytes, the trials would take several times as long as the chunk itself.
constexpr std::int64_t least_tried_bytes = 2 * trial_places * trial_place_bytes;

/// How many words apart neighbours lie, along the axes where they lie closest.
std::vector<std::int64_t> steps_of(const Description& array, const Dims& shape) {
  if (is_sub_byte(array.dtype)) return {};
  const Layout layout = array.view ? *array.view : Layout(shape);
  const int words_per_element = width_of(array.dtype) / width_of(part_of(array.dtype));
  const std::int64_t count = product(shape);
  std::vector<std::int64_t> steps;
  for (const std::int64_t stride : layout.strides()) {
    const std::int64_t apart = std::abs(stride);
    if (apart > 0 && apart < count) steps.push_back(apart * words_per_element);
  }
  std::ranges::sort(steps);
  steps.erase(std::unique(steps.begin(), steps.end()), steps.end());
  steps.resize(std::min<std::size_t>(steps.size(), 3));
  return steps;
}

/// Each byte plane gets a frame, and so a code, of its own.
void compress_residuals(ChunkBytes& chunk, const Filter& filter, int level) {
  const bool has_long_planes = chunk.size() / filter.word_bytes >= least_plane_bytes;
  shuffle(chunk, filter.word_bytes);
  zstd_encode_parts(chunk, level, has_long_planes ? filter.word_bytes : 1);
}

std::int64_t trial_size(Bytes bytes, const Filter& filter) {
  thread_local ChunkBytes trial;
  const std::int64_t stretch = std::ssize(bytes) / trial_places;
  std::byte* sample = trial.next(trial_places * trial_place_bytes).data();
  for (std::int64_t place = 0; place < trial_places; ++place) {
    const std::int64_t start = place * stretch + (stretch - trial_place_bytes) / 2;
    write_residuals(bytes, filter, start / filter.word_bytes, trial_place_bytes / filter.word_bytes,
                    sample + place * trial_place_bytes);
  }
  compress_residuals(trial, filter, /*level=*/1);
  return trial.size();
}

/// Entropy is quick to estimate, but blind to repeats, which survive only the simpler filters.
Filter choose_filter(Bytes bytes, int word_bytes, std::span<const std::int64_t> steps) {
  const Filter predicted = best_prediction(bytes, word_bytes, steps);
  std::vector<Filter> rivals;
  if (predicted.lags[0] != 0) rivals.push_back({.word_bytes = predicted.word_bytes});
  if (word_bytes > 1) rivals.push_back({.word_bytes = 1});
  if (rivals.empty() || std::ssize(bytes) < least_tried_bytes) return predicted;

  Filter best = predicted;
  std::int64_t least = trial_size(bytes, best) * 97 / 100;
  for (const Filter& rival : rivals) {
    if (const std::int64_t size = trial_size(bytes, rival); size < least) {
      best = rival;
      least = size;
    }
  }
  return best;
}

void decompress(ChunkBytes& chunk, const Filter& filter, std::int64_t size) {
  if (!std::has_single_bit(filter.word_bytes) || filter.word_bytes > 8 ||
      size % filter.word_bytes != 0) {
    fail_damaged("its words cannot have {} bytes", filter.word_bytes);
  }
  zstd_decode(chunk, size);
  if (chunk.size() != size) fail_damaged("it decodes to {} bytes, not {}", chunk.size(), size);
  unshuffle(chunk, filter.word_bytes);
  undo_prediction(chunk.bytes(), filter);
}

}  // namespace

EncodedChunk encode_chunk(const Description& array, const Dims& shape, Bytes elements, int level,
                          ChunkBytes& work) {
  const auto plain = [&]() -> Bytes {
    if (!is_sub_byte(array.dtype)) return elements;
    const std::span<std::byte> packed = work.next(packed_bytes(array.dtype, product(shape)));
    packed.back() = {};
    pack_elements(elements.data(), 0, product(shape), bits_of(array.dtype), packed.data());
    return packed;
  };
  const Bytes bytes = plain();
  const std::int64_t size = std::ssize(bytes);
  if (!array.compressed || size < least_compressed_bytes) return {.bytes = bytes};

  const Filter filter =
      choose_filter(bytes, width_of(part_of(array.dtype)), steps_of(array, shape));
  write_residuals(bytes, filter, 0, size / filter.word_bytes, work.next(size).data());
  compress_residuals(work, filter, level);
  if (work.size() > size - size / 64) return {.bytes = plain()};
  return {filter, work.bytes()};
}

const std::byte* read_chunk(InputFile& file, const std::optional<Record>& record,
                            const Description& array, const std::string& label, std::int64_t number,
                            const Box& box, ChunkBytes& work, std::byte* place) {
  const auto damaged = [&] {
    return fmt::format("{}: the chunk at {} is damaged", label, box.start);
  };
  const std::int64_t count = product(box.count);
  const std::int64_t size = packed_bytes(array.dtype, count);
  if (!record || record->tag != Tag::chunk || record->number != number) {
    fail_damaged("{}: its record is unreadable, or not in its place", damaged());
  }
  const bool is_plain = record->filter.word_bytes == 0;
  if (is_plain ? record->size != size : record->size > size || !array.compressed) {
    fail_damaged("{}: it has {} bytes for {} elements", damaged(), record->size, count);
  }
  const bool in_place = place != nullptr && is_plain && !is_sub_byte(array.dtype);
  if (!read_body(file, *record, in_place ? place : work.next(record->size).data())) {
    fail_damaged("{}: it fails its checksum", damaged());
  }
  if (in_place) return place;
  try {
    if (!is_plain) decompress(work, record->filter, size);
  } catch (const Error&) {
    rethrow_in(damaged());
  }
  if (!is_sub_byte(array.dtype)) return work.bytes().data();
  const std::byte* packed = work.bytes().data();
  std::byte* to = place != nullptr ? place : work.next(count).data();
  unpack_elements(packed, 0, count, bits_of(array.dtype), to);
  return to;
}

}  // namespace nxa::native
