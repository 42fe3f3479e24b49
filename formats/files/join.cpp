#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "engine/execute.hpp"
#include "formats/csv/csv.hpp"
#include "formats/elements/chunk_grid.hpp"
#include "formats/elements/computed_source.hpp"
#include "formats/elements/flat.hpp"
#include "formats/elements/joined_source.hpp"
#include "formats/elements/spooled_source.hpp"
#include "formats/files/variables.hpp"
#include "formats/npz/npz.hpp"
#include "group/packing.hpp"
#include "nxa/io.hpp"
#include "ops/promote.hpp"
#include "ops/state.hpp"

namespace nxa {
namespace {

/// Reading this much takes about as long as opening a file.
constexpr std::int64_t least_read_bytes = 128 << 10;

struct Member {
  Dtype dtype{};
  Dims shape;
  Dims chunks;                   ///< With the result's axes; empty unless it is read in them.
  std::shared_ptr<Source> kept;  ///< Open or spooled. Else it is opened again.
  std::shared_ptr<const InputVersions> versions;
  std::optional<Packing> packing;  ///< If it is to be decoded.
};

using Reopen = std::function<OpenInput(std::size_t number)>;

std::shared_ptr<Source> open_again(const Member& member, std::size_t number, const Reopen& open) {
  if (member.kept) return member.kept;
  const OpenInput input = open(number);
  std::shared_ptr<Source> source = input.open_array().source;
  member.versions->check_reopened(*input.versions());
  const SourceTraits& now = source->traits();
  const Dtype stored = member.packing ? member.packing->dtype : member.dtype;
  if (now.dtype != stored || now.layout.shape() != member.shape) fail_changed(now.name);
  return source;
}

std::shared_ptr<Source> values_of(const Member& member, std::shared_ptr<Source> stored) {
  if (!member.packing) return stored;
  return computed_source(node_of(decode(expr_of(stored), *member.packing)), stored->traits().name);
}

bool is_same(const Attribute::Value& a, const Attribute::Value& b) {
  return to_json(a) == to_json(b);
}

/// Looks at each input once.
class Survey {
 public:
  Survey(std::size_t count, Joining joining, const Options& options)
      : all_stay_open_(count <= most_open_members), joining_(joining), options_(options) {}

  void add(const OpenInput& input) {
    OpenArray array = input.open_array();
    const SourceTraits& traits = array.source->traits();
    Variable variable = stored_variable(array, input.format());
    try {
      if (input.how().unpack) variable = decoded(variable);
    } catch (const Error&) {
      rethrow_in(traits.name);
    }
    array.info.attributes = variable.attributes();
    if (members_.empty()) {
      start(array);
      format_ = input.format();
    }
    check_fit(traits);
    check_units(array.info, traits.name);
    keep_what_is_shared(array.info);
    warned_ = warned_ || warn_of_packing(variable, traits.name, "joining takes", warn_of(options_));

    const Dims& shape = traits.layout.shape();
    Member& member = members_.emplace_back(Member{variable.values().dtype(), shape});
    if (variable.packing() != nullptr) member.packing = *variable.packing();
    starts_.push_back(starts_.back() + (joining_.stack ? 1 : shape[axis_]));
    if (starts_.back() > max_elements) fail("{}: the joined axis is too long", traits.name);
    if (needs_spool(input, traits)) {
      member.kept = spool(array.source);
      return;
    }
    add_grain(member, *array.source);
    if (all_stay_open_) member.kept = array.source;
    member.versions = input.versions();
  }

  Variable finish(Reopen open) && {
    Dims shape = with_axis(members_[0].shape);
    shape[axis_] = starts_.back();
    info_.layout = Layout(shape);
    std::vector<Dtype> dtypes(members_.size());
    std::ranges::transform(members_, dtypes.begin(), &Member::dtype);
    info_.dtype = ops::promote(std::move(dtypes));
    if (joining_.stack && !info_.axis_names.empty()) {
      info_.axis_names.emplace(info_.axis_names.begin() + axis_);
    }
    info_.chunks = chunks_.empty() ? std::nullopt : std::optional(chunks_);
    if (chunks_cross()) settle_crossing(open);
    SourceTraits traits{.name = members_.size() == 1 ? first_name_ : "the joined inputs",
                        .dtype = info_.dtype,
                        .layout = info_.layout,
                        .chunks = chunks_to_read(),
                        .compressed = compressed_};
    auto reopen = [members = std::move(members_), open = std::move(open)](std::size_t number) {
      return values_of(members[number], open_again(members[number], number, open));
    };
    Members members{axis_, joining_.stack, std::move(starts_), std::move(reopen)};
    info_.unlimited.clear();
    return stored_variable({std::move(info_), joined_source(std::move(traits), std::move(members))},
                           format_);
  }

 private:
  [[nodiscard]] Setting flag() const { return joining_.stack ? Setting::stack : Setting::cat; }

  /// An input's extents, as those of the result's axes.
  [[nodiscard]] Dims with_axis(Dims extents) const {
    if (joining_.stack) extents.insert(axis_, 1);
    return extents;
  }

  void start(const OpenArray& first) {
    info_ = first.info;
    info_.stored_bytes = 0;
    first_name_ = first.source->traits().name;
    const int rank = info_.layout.rank() + (joining_.stack ? 1 : 0);
    if (rank == 0)
      fail("{}: it has no axis for {} to join along; use {}", first_name_, Setting::cat,
           Setting::stack);
    if (joining_.axis < -rank || joining_.axis >= rank) {
      fail("{}: with its shape {}, {} has no axis {}; use {} to {}", first_name_,
           info_.layout.shape(), flag(), joining_.axis, -rank, rank - 1);
    }
    axis_ = static_cast<int>((joining_.axis + rank) % rank);
  }

  void check_fit(const SourceTraits& traits) const {
    const Dims& first = info_.layout.shape();
    Dims shape = traits.layout.shape();
    if (!joining_.stack && shape.size() == first.size()) shape[axis_] = first[axis_];
    if (shape == first) return;
    fail("{}: its shape {} does not fit the {} of {}; {} needs equal shapes{}", traits.name,
         traits.layout.shape(), first, first_name_, flag(),
         joining_.stack ? "" : fmt::format(" but for axis {}", axis_));
  }

  /// Each file of a series often counts time from its own start. Warns once, as what differs is not
  /// kept.
  void check_units(const ArrayInfo& info, const std::string& label) const {
    for (const std::string_view name : {"units", "calendar"}) {
      const Attribute* first = find_attribute(info_.attributes, name);
      const Attribute* own = find_attribute(info.attributes, name);
      if (first == nullptr || own == nullptr || is_same(first->value, own->value)) continue;
      warn_of(options_)(compose("{}: it has {} {}, but {} has {}; {} converts no values", label,
                                name, to_json(own->value), first_name_, to_json(first->value),
                                flag()));
    }
  }

  void keep_what_is_shared(const ArrayInfo& info) {
    info_.stored_bytes += info.stored_bytes;
    if (info.name != info_.name) info_.name.clear();
    if (info.axis_names != info_.axis_names) info_.axis_names.clear();
    std::erase_if(info_.attributes, [&](const Attribute& attribute) {
      const Attribute* other = find_attribute(info.attributes, attribute.name);
      return other == nullptr || !is_same(attribute.value, other->value);
    });
  }

  /// Text would be parsed at each opening, and an npz's one CRC cannot be checked across several.
  [[nodiscard]] bool needs_spool(const OpenInput& input, const SourceTraits& traits) const {
    return input.is_stream() || traits.sequential || input.format() == csv_format.name ||
           (input.format() == npz_format.name && (!all_stay_open_ || input.how().unpack));
  }

  std::shared_ptr<Source> spool(const std::shared_ptr<Source>& source) {
    if (!spool_) spool_ = std::make_shared<File>(File::temporary());
    const SourceTraits& traits = source->traits();
    const Layout layout(traits.layout.shape());
    const std::int64_t offset = spool_->size();
    execute(graph::load(source), *flat_sink(*spool_, traits.dtype, layout.shape(), {offset}),
            {.threads = options_.threads, .memory = options_.memory});
    return std::make_shared<SpooledSource>(SourceTraits{traits.name, traits.dtype, layout}, spool_,
                                           offset);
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
    if (product(chunks_) <= options_.memory / 8 / width_of(info_.dtype)) return;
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
    if (info_.layout.size() == 0) return {};
    if (!chunks_.empty() || unspooled_ <= most_open_members || largest_.size() == 0) return chunks_;
    const Dims order = memory_order(largest_.strides());
    const Dims slab =
        slab_chunks(pick(largest_.shape(), order), least_read_bytes / width_of(info_.dtype));
    Dims chunks = slab;
    for (int k = 0; k < order.size(); ++k) chunks[order[k]] = slab[k];
    return with_axis(chunks);
  }

  bool all_stay_open_;
  Joining joining_;
  const Options& options_;
  int axis_ = 0;
  std::string first_name_;
  std::string_view format_;
  ArrayInfo info_;  // Has the first input's dtype and layout until the end.
  std::vector<Member> members_;
  std::vector<std::int64_t> starts_ = {0};
  std::shared_ptr<File> spool_;
  bool warned_ = false;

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
  for (const std::string& input : inputs) survey.add(OpenInput(input, how, options));
  // Each input has had its warnings.
  return std::move(survey).finish([inputs, how, threads = options.threads](std::size_t number) {
    return OpenInput(inputs[number], how, {.threads = threads});
  });
}

}  // namespace nxa
