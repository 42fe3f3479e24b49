#include <algorithm>
#include <utility>

#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "engine/execute.hpp"
#include "formats/csv/csv.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/computed_source.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/joined_source.hpp"
#include "formats/elements/spooled_source.hpp"
#include "formats/files/joined_meaning.hpp"
#include "formats/files/variables.hpp"
#include "formats/npz/npz.hpp"
#include "nxa/io.hpp"
#include "nxa/ops.hpp"
#include "ops/promote.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

/// Reading this much takes about as long as opening a file.
constexpr std::int64_t least_read_bytes = 128 << 10;

/// Coordinates and scales up to this size are kept in memory.
constexpr std::int64_t most_held_bytes = 1 << 10;

struct Member {
  Dtype stored{};
  Dtype decoded{};
  Dims shape;
  JoinedMeaning::Decode decode;
  Dims chunks;                   ///< With the result's axes; empty unless it is read in them.
  std::shared_ptr<Source> kept;  ///< Open or spooled. Else it is opened again.
  std::shared_ptr<const InputVersions> versions;
};

using Reopen = std::function<std::shared_ptr<const OpenInput>(std::size_t number)>;

std::shared_ptr<Source> open_again(const Member& member, std::size_t number, const Reopen& open) {
  if (member.kept) return member.kept;
  const std::shared_ptr<const OpenInput> input = open(number);
  std::shared_ptr<Source> source = open_data_array(input).source;
  member.versions->check_reopened(*input->versions());
  const SourceTraits& now = source->traits();
  if (now.dtype != member.stored || now.layout.shape() != member.shape) fail_changed(now.name);
  return source;
}

std::shared_ptr<Source> values_of(const Member& member, std::shared_ptr<Source> stored) {
  if (!member.decode) return stored;
  return computed_source(node_of(member.decode(expr_of(stored))), stored->traits().name);
}

/// Looks at each input once.
class Survey {
 public:
  Survey(std::size_t count, Joining joining, const Options& options)
      : all_stay_open_(count <= most_open_members), joining_(joining), options_(options) {}

  void add(const std::shared_ptr<const OpenInput>& input) {
    const OpenArray array = open_data_array(input);
    const SourceTraits& traits = array.source->traits();
    if (members_.empty()) start(traits);
    check_fit(traits);
    stored_bytes_ += array.info.stored_bytes;

    const Dims& shape = traits.layout.shape();
    const Variable variable = variable_in(input, array);
    Member& member = members_.emplace_back(Member{traits.dtype, traits.dtype, shape});
    try {
      member.decode = meaning_->add(variable);
    } catch (const Error&) {
      rethrow_in(traits.name);
    }
    if (member.decode) member.decoded = member.decode(expr_of(array.source)).dtype();
    starts_.push_back(starts_.back() + (joining_.stack ? 1 : shape[axis_]));
    if (starts_.back() > max_elements) fail("{}: the joined axis is too long", traits.name);
    if (needs_spool(*input, traits, member)) {
      member.kept = spool(array.source);
      return;
    }
    add_grain(member, *array.source);
    if (all_stay_open_) member.kept = array.source;
    member.versions = input->versions();
  }

  Variable finish(Reopen open) && {
    Dims shape = with_axis(members_[0].shape);
    shape[axis_] = starts_.back();
    layout_ = Layout(shape);
    std::vector<Dtype> dtypes;
    for (Member& member : members_) {
      if (meaning_->are_alike()) member.decode = nullptr;
      dtypes.push_back(member.decode ? member.decoded : member.stored);
    }
    dtype_ = ops::promote(std::move(dtypes));
    Encoding encoding{.stored_bytes = stored_bytes_};
    if (!chunks_.empty()) encoding.chunks = chunks_;
    if (chunks_cross()) settle_crossing(open);
    SourceTraits traits{.name = members_.size() == 1 ? first_name_ : "the joined inputs",
                        .dtype = dtype_,
                        .layout = layout_,
                        .chunks = chunks_to_read(),
                        .compressed = compressed_};
    auto reopen = [members = std::move(members_), open = std::move(open)](std::size_t number) {
      return values_of(members[number], open_again(members[number], number, open));
    };
    Members members{axis_, joining_.stack, std::move(starts_), std::move(reopen)};
    return meaning_->result(expr_of(joined_source(std::move(traits), std::move(members))),
                            std::move(encoding));
  }

 private:
  [[nodiscard]] Setting flag() const { return joining_.stack ? Setting::stack : Setting::cat; }

  /// An input's extents, as those of the result's axes.
  [[nodiscard]] Dims with_axis(Dims extents) const {
    if (joining_.stack) extents.insert(axis_, 1);
    return extents;
  }

  void start(const SourceTraits& first) {
    layout_ = first.layout;
    first_name_ = first.name;
    const int rank = layout_.rank() + (joining_.stack ? 1 : 0);
    if (rank == 0)
      fail("{}: it has no axis for {} to join along; use {}", first_name_, Setting::cat,
           Setting::stack);
    if (joining_.axis < -rank || joining_.axis >= rank) {
      fail("{}: with its shape {}, {} has no axis {}; use {} to {}", first_name_, layout_.shape(),
           flag(), joining_.axis, -rank, rank - 1);
    }
    axis_ = static_cast<int>((joining_.axis + rank) % rank);
    meaning_.emplace(joining_.stack, axis_, [this](const Expr& values) { return kept(values); });
  }

  void check_fit(const SourceTraits& traits) const {
    const Dims& first = layout_.shape();
    Dims shape = traits.layout.shape();
    if (!joining_.stack && shape.size() == first.size()) shape[axis_] = first[axis_];
    if (shape == first) return;
    fail("{}: its shape {} does not fit the {} of {}; {} needs equal shapes{}", traits.name,
         traits.layout.shape(), first, first_name_, flag(),
         joining_.stack ? "" : fmt::format(" but for axis {}", axis_));
  }

  /// Text would be parsed at each opening, and an npz's one CRC cannot be checked across several.
  [[nodiscard]] bool needs_spool(const OpenInput& input, const SourceTraits& traits,
                                 const Member& member) const {
    return input.is_stream() || traits.sequential || input.format() == csv_format.name ||
           (input.format() == npz_format.name && (!all_stay_open_ || member.decode));
  }

  std::shared_ptr<Source> spool(const NodePtr& elements, const std::string& name) {
    if (!spool_) spool_ = std::make_shared<File>(File::temporary());
    const SourceTraits traits{name, graph::dtype_of(elements), Layout(graph::shape_of(elements))};
    const std::int64_t offset = spool_->size();
    execute(elements, *flat_sink(*spool_, traits.dtype, traits.layout.shape(), {offset}),
            quiet_options());
    return std::make_shared<SpooledSource>(traits, spool_, offset);
  }

  std::shared_ptr<Source> spool(const std::shared_ptr<Source>& source) {
    return spool(graph::load(source), source->traits().name);
  }

  Expr kept(const Expr& values) {
    if (values.size() * width_of(values.dtype()) <= most_held_bytes)
      return evaluate(values, quiet_options());
    return expr_of(spool(node_of(values), first_name_));
  }

  [[nodiscard]] Options quiet_options() const {
    return {.threads = options_.threads, .memory = options_.memory};
  }

  /// The largest chunks set the grid: decoding one of those again would cost the most.
  void add_grain(Member& member, const Source& source) {
    const SourceTraits& traits = source.traits();
    ++unspooled_;
    if (traits.layout.size() > largest_.size() || unspooled_ == 1) largest_ = traits.layout;
    if (traits.chunks.empty() || dynamic_cast<const FlatSource*>(&source) != nullptr) return;
    compressed_ = compressed_ || traits.compressed;
    member.chunks = with_axis(traits.chunks);
    if (chunks_.empty() || product(member.chunks) > product(chunks_)) chunks_ = member.chunks;
  }

  /// Whether some input's chunks lie across so many of the grid's that they would be decoded over
  /// and over.
  [[nodiscard]] bool chunks_cross() const {
    return std::ranges::any_of(members_, [&](const Member& member) {
      double cells = 1;
      for (int axis = 0; axis < member.chunks.size(); ++axis) {
        cells *= std::max(1.0, double(member.chunks[axis]) / double(chunks_[axis]));
      }
      return cells > 2;
    });
  }

  /// Widens the grid to span every input's chunks, or if that takes too much memory, does without.
  void settle_crossing(const Reopen& open) {
    for (const Member& member : members_) {
      for (int axis = 0; axis < member.chunks.size(); ++axis) {
        chunks_[axis] = std::max(chunks_[axis], member.chunks[axis]);
      }
    }
    if (product(chunks_) <= options_.memory / 8 / width_of(dtype_)) return;
    for (std::size_t number = 0; number < members_.size(); ++number) {
      Member& member = members_[number];
      if (member.chunks.empty()) continue;
      member.kept = spool(open_again(member, number, open));
      --unspooled_;
    }
    chunks_ = {};
    compressed_ = false;
  }

  /// Plain inputs that cannot all stay open count as chunked too, so that the planner does not go
  /// from file to file for a few elements of each.
  [[nodiscard]] Dims chunks_to_read() const {
    if (layout_.size() == 0) return {};
    if (!chunks_.empty() || unspooled_ <= most_open_members || largest_.size() == 0) return chunks_;
    const Dims order = memory_order(largest_.strides());
    const Dims slab =
        slab_chunks(pick(largest_.shape(), order), least_read_bytes / width_of(dtype_));
    Dims chunks = slab;
    for (int k = 0; k < order.size(); ++k) chunks[order[k]] = slab[k];
    return with_axis(chunks);
  }

  bool all_stay_open_;
  Joining joining_;
  const Options& options_;
  int axis_ = 0;
  std::string first_name_;
  Layout layout_;  // The first input's, until the end.
  Dtype dtype_{};
  std::int64_t stored_bytes_ = 0;
  std::optional<JoinedMeaning> meaning_;
  std::vector<Member> members_;
  std::vector<std::int64_t> starts_ = {0};
  std::shared_ptr<File> spool_;

  // Of the inputs that are not spooled.
  int unspooled_ = 0;
  Layout largest_;
  Dims chunks_;
  bool compressed_ = false;
};

}  // namespace

Variable join(const std::vector<std::string>& inputs, Joining joining, const LoadOptions& how,
              const Options& options) {
  if (inputs.empty()) fail("there is nothing to join");
  const Options settled = with_defaults(options);
  Survey survey(inputs.size(), joining, settled);
  for (const std::string& input : inputs)
    survey.add(std::make_shared<const OpenInput>(input, how, options));
  // Each input has had its warnings.
  const auto reopen = [inputs, how, threads = options.threads](std::size_t number) {
    return std::make_shared<const OpenInput>(inputs[number], how, Options{.threads = threads});
  };
  return as_asked(std::move(survey).finish(reopen), how);
}

}  // namespace nxa
