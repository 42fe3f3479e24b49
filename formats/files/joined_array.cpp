#include "formats/files/joined_array.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "engine/execute.hpp"
#include "formats/csv/csv.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/computed_source.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/joined_source.hpp"
#include "formats/elements/spooled_source.hpp"
#include "formats/npz/npz.hpp"
#include "nxa/ops.hpp"
#include "ops/promote.hpp"

namespace nxa {
namespace {

/// Reading this much takes about as long as opening a file.
constexpr std::int64_t least_read_bytes = 128 << 10;

/// Coordinates and scales up to this size are kept in memory.
constexpr std::int64_t most_held_bytes = 1 << 10;

}  // namespace

std::shared_ptr<Source> Spool::copy(const NodePtr& elements, const std::string& name) {
  if (!file_) file_ = std::make_shared<File>(File::temporary());
  const SourceTraits traits{name, graph::dtype_of(elements), Layout(graph::shape_of(elements))};
  const std::int64_t offset = file_->size();
  execute(elements, *flat_sink(*file_, traits.dtype, traits.layout.shape(), {offset}), options_);
  return std::make_shared<SpooledSource>(traits, file_, offset);
}

Expr Spool::keep(const Expr& values) {
  if (values.size() * width_of(values.dtype()) <= most_held_bytes)
    return evaluate(values, options_);
  return expr_of(copy(node_of(values), "a joined coordinate"));
}

std::string unlimited_axis(const Expr& values) {
  for (const ops::Axis& axis : ops::copy_of_labels(values).axes) {
    if (axis.unlimited && !axis.name.empty()) return axis.name;
  }
  return "";
}

std::shared_ptr<Source> JoinedArray::Piece::numbers(std::size_t number, const Reopen& open) const {
  if (spooled) return spooled;
  const std::shared_ptr<const OpenInput> input = open(number);
  const std::optional<OpenArray> array = input->find(name);
  if (!array || array->info.dtype != stored || array->info.layout.shape() != shape)
    fail_changed(input->label(name));
  return array->source;
}

std::shared_ptr<Source> JoinedArray::Piece::values(std::size_t number, const Reopen& open) const {
  std::shared_ptr<Source> source = numbers(number, open);
  return decode ? computed_source(node_of(decode(expr_of(source))), source->traits().name) : source;
}

JoinedArray::JoinedArray(std::size_t count, Joining joining, Spool& spool)
    : all_stay_open_(count <= most_open_members), joining_(std::move(joining)), spool_(&spool) {}

void JoinedArray::add(const OpenInput& input, const OpenArray& array, const Variable& variable) {
  const SourceTraits& traits = array.source->traits();
  if (pieces_.empty()) {
    start(traits, variable);
    chunk_coding_ = array.info.chunk_coding;
  }
  check_fit(traits);
  check_header(traits.name, array.info.header);
  stored_bytes_ = std::min(stored_bytes_, array.info.stored_bytes) < 0
                      ? -1
                      : stored_bytes_ + array.info.stored_bytes;
  if (array.info.chunk_coding != chunk_coding_) chunk_coding_.clear();

  Piece& piece = pieces_.emplace_back(
      Piece{array.info.name, traits.dtype, traits.dtype, traits.layout.shape()});
  try {
    piece.decode = meaning_->add(variable);
  } catch (const Error&) {
    rethrow_in(traits.name);
  }
  if (piece.decode) piece.decoded = piece.decode(expr_of(array.source)).dtype();
  starts_.push_back(starts_.back() + (joining_.stack ? 1 : piece.shape[axis_]));
  if (starts_.back() > max_elements) fail("{}: the joined axis is too long", traits.name);

  if (needs_spool(input, traits, piece)) {
    piece.spooled = spool_->copy(graph::load(array.source), traits.name);
  } else {
    add_grain(piece, *array.source);
  }
}

void JoinedArray::check_header(const std::string& input, const std::vector<std::string>& header) {
  if (!joining_.stack && axis_ == 1) return;
  std::map<std::string, std::size_t> own;
  for (std::size_t k = 0; k < header.size(); ++k) own.emplace(lower_case(header[k]), k);
  for (const auto& [name, column] : own) {
    const std::size_t earlier = columns_.emplace(name, column).first->second;
    if (name.empty() || earlier == column) continue;
    fail(
        "{}: '{}' is its column {}, but column {} of an earlier input; pick the columns of each in "
        "one order, as in FILE:a,b",
        input, header[column], column + 1, earlier + 1);
  }
}

Variable JoinedArray::finish(const Reopen& open) && {
  Dims shape = with_axis(pieces_[0].shape);
  shape[axis_] = starts_.back();
  layout_ = Layout(shape);
  std::vector<Dtype> dtypes;
  for (Piece& piece : pieces_) {
    if (meaning_->are_alike()) piece.decode = nullptr;
    dtypes.push_back(piece.decode ? piece.decoded : piece.stored);
  }
  dtype_ = ops::promote(std::move(dtypes));
  Encoding encoding{.stored_bytes = stored_bytes_};
  if (!chunks_.empty()) encoding.chunks = chunks_;
  if (chunks_cross()) settle_crossing(open);

  std::optional<Parts> copyable = parts(open);
  SourceTraits traits{.name = pieces_.size() == 1 ? first_name_ : "the joined inputs",
                      .dtype = dtype_,
                      .layout = layout_,
                      .chunks = chunks_to_read(),
                      .compressed = compressed_};
  auto reopen = [pieces = std::move(pieces_), open](std::size_t number) {
    return pieces[number].values(number, open);
  };
  std::shared_ptr<Source> source = joined_source(
      std::move(traits), {axis_, joining_.stack, std::move(starts_), std::move(reopen)});
  if (copyable) source = std::make_shared<PartedSource>(std::move(source), *std::move(copyable));

  Variable result = meaning_->result(expr_of(std::move(source)), std::move(encoding));
  const auto* name = std::get_if<std::string>(&joining_.axis);
  if (!joining_.stack || name == nullptr) return result;
  ops::Labels labels = ops::copy_of_labels(result);
  ops::rename_axis(labels, axis_, *name);
  for (ops::Coordinate& each : labels.coordinates) {
    if (each.axes == ops::AxisMap{axis_} && last_part(each.path) != *name)
      each.role = ops::Coordinate::Role::auxiliary;
  }
  return ops::with_labels(result, std::move(labels));
}

/// Nothing unless each piece starts with a chunk, and its stored ones serve as they are.
std::optional<Parts> JoinedArray::parts(const Reopen& open) const {
  if (chunk_coding_.empty() || joining_.stack || !meaning_->are_alike()) return std::nullopt;
  Parts parts{.axis = axis_, .chunk_coding = chunk_coding_};
  for (std::size_t number = 0; number < pieces_.size(); ++number) {
    const Piece& piece = pieces_[number];
    if (piece.spooled || piece.chunks.empty() || starts_[number] % piece.chunks[axis_] != 0)
      return std::nullopt;
    parts.parts.push_back({piece.name, starts_[number]});
  }
  parts.open = [open](std::size_t number) {
    const std::shared_ptr<const OpenInput> input = open(number);
    input->versions()->check();
    return std::shared_ptr<const Reader>(input, &input->reader());
  };
  return parts;
}

/// An input's extents, as those of the result's axes.
Dims JoinedArray::with_axis(Dims extents) const {
  if (joining_.stack) extents.insert(axis_, 1);
  return extents;
}

void JoinedArray::start(const SourceTraits& first, const Variable& variable) {
  layout_ = first.layout;
  first_name_ = first.name;
  const int rank = layout_.rank() + (joining_.stack ? 1 : 0);
  if (rank == 0)
    fail("{}: it has no axis for {} to join along; use {}", first_name_, Setting::cat,
         Setting::stack);

  std::int64_t axis = 0;
  const auto* given = std::get_if<std::string>(&joining_.axis);
  const std::string name = given != nullptr ? *given : unlimited_axis(variable);
  if (const auto* number = std::get_if<std::int64_t>(&joining_.axis)) {
    axis = *number;
  } else if (!joining_.stack && !name.empty()) {
    try {
      axis = axis_named(variable, name);
    } catch (const Error&) {
      rethrow_in(first_name_);
    }
  } else if (given != nullptr && std::ranges::count(variable.values().axis_names(), name) > 0) {
    fail("{}: it has an axis '{}' already, along which {} joins", first_name_, name, Setting::cat);
  }
  if (axis < -rank || axis >= rank) {
    fail("{}: with its shape {}, {} has no axis {}; use {} to {}", first_name_, layout_.shape(),
         flag(), axis, -rank, rank - 1);
  }
  axis_ = static_cast<int>((axis + rank) % rank);
  meaning_.emplace(joining_.stack, axis_, std::bind_front(&Spool::keep, spool_));
}

void JoinedArray::check_fit(const SourceTraits& traits) const {
  const Dims& first = layout_.shape();
  Dims shape = traits.layout.shape();
  if (!joining_.stack && shape.size() == first.size()) shape[axis_] = first[axis_];
  if (shape == first) return;
  fail("{}: its shape {} does not fit the {} of {}; {} needs equal shapes{}", traits.name,
       traits.layout.shape(), first, first_name_, flag(),
       joining_.stack ? "" : fmt::format(" but for axis {}", axis_));
}

/// Text would be parsed at each opening, and an npz's one CRC cannot be checked across several.
bool JoinedArray::needs_spool(const OpenInput& input, const SourceTraits& traits,
                              const Piece& piece) const {
  return input.is_stream() || traits.sequential || input.format() == csv_format.name ||
         (input.format() == npz_format.name && (!all_stay_open_ || piece.decode));
}

/// The largest chunks set the grid: decoding one of those again would cost the most.
void JoinedArray::add_grain(Piece& piece, const Source& source) {
  const SourceTraits& traits = source.traits();
  ++unspooled_;
  if (traits.layout.size() > largest_.size() || unspooled_ == 1) largest_ = traits.layout;
  if (traits.chunks.empty() || dynamic_cast<const FlatSource*>(&source) != nullptr) return;
  compressed_ = compressed_ || traits.compressed;
  piece.chunks = with_axis(traits.chunks);
  if (chunks_.empty() || product(piece.chunks) > product(chunks_)) chunks_ = piece.chunks;
}

/// Whether some input's chunks lie across so many of the grid's that they would be decoded over
/// and over.
bool JoinedArray::chunks_cross() const {
  return std::ranges::any_of(pieces_, [&](const Piece& piece) {
    double cells = 1;
    for (int axis = 0; axis < piece.chunks.size(); ++axis) {
      cells *= std::max(1.0, double(piece.chunks[axis]) / double(chunks_[axis]));
    }
    return cells > 2;
  });
}

/// Widens the grid to span every input's chunks, or if that takes too much memory, does without.
void JoinedArray::settle_crossing(const Reopen& open) {
  for (const Piece& piece : pieces_) {
    for (int axis = 0; axis < piece.chunks.size(); ++axis) {
      chunks_[axis] = std::max(chunks_[axis], piece.chunks[axis]);
    }
  }
  if (product(chunks_) <= spool_->memory() / 8 / width_of(dtype_)) return;
  for (std::size_t number = 0; number < pieces_.size(); ++number) {
    Piece& piece = pieces_[number];
    if (piece.chunks.empty()) continue;
    const std::shared_ptr<Source> source = piece.numbers(number, open);
    piece.spooled = spool_->copy(graph::load(source), source->traits().name);
    --unspooled_;
  }
  chunks_ = {};
  compressed_ = false;
}

/// Plain inputs that cannot all stay open count as chunked too, so that the planner does not go
/// from file to file for a few elements of each.
Dims JoinedArray::chunks_to_read() const {
  if (layout_.size() == 0) return {};
  if (!chunks_.empty() || unspooled_ <= most_open_members || largest_.size() == 0) return chunks_;
  const Dims order = memory_order(largest_.strides());
  const Dims slab = slab_chunks(pick(largest_.shape(), order), least_read_bytes / width_of(dtype_));
  Dims chunks = slab;
  for (int k = 0; k < order.size(); ++k) chunks[order[k]] = slab[k];
  return with_axis(chunks);
}

}  // namespace nxa
