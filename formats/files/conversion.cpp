#include "formats/files/conversion.hpp"

#include <algorithm>

#include "array/axes.hpp"
#include "attributes/conventions.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "engine/execute.hpp"
#include "engine/node.hpp"
#include "formats/files/unpack.hpp"
#include "ops/expr.hpp"

namespace nxa {
namespace {

class DiscardingSink final : public Sink {
 public:
  DiscardingSink() : Sink({.in_memory = true}) {}

  void write(const Box& /*box*/, const Block& /*values*/, const WaitForTurn& /*wait*/) override {}
};

}  // namespace

Conversion::Conversion(const Input& input, const Output& output, const ConvertOptions& request,
                       Options options)
    : input_(input),
      output_(output),
      request_(request),
      options_(with_defaults(std::move(options))),
      contents_(list_contents(input)) {
  renames_array_ = contents_.groups.empty() && contents_.arrays.size() == 1 &&
                   contents_.arrays[0].name == input.name.value_or("");
  const bool had_arrays = !contents_.arrays.empty();
  warn_of_idle(request.selection.exclude, "--exclude");
  warn_of_idle(request.choice.exclude, "--except");
  contents_ = request.selection.of(input, std::move(contents_));
  if (had_arrays && contents_.arrays.empty() && contents_.unsupported.empty()) {
    fail("{}: {} leaves nothing to convert", input_.label(input.name.value_or("")),
         Setting::exclude);
  }
  stretches_ = Stretches(options_, bytes_of(contents_));
  choose();
  if (!output.format->has_names) require_one_array();
  for (Transfer& transfer : transfers_) plan(transfer);
  if (input.unpacked) mark_unpacked();

  const auto is_rechunked = [](const Transfer& transfer) { return transfer.to.chunks.has_value(); };
  if (request.chunks && std::ranges::none_of(transfers_, is_rechunked)) {
    fail("{}: {} {} is for arrays of {} axes, and there is none", input_.label(), Setting::chunks,
         *request.chunks, request.chunks->size());
  }
}

/// A misspelt pattern would let a cast reach the very arrays that it was to spare.
void Conversion::warn_of_idle(const std::vector<std::string>& globs, std::string_view flag) const {
  const std::string top = input_.name.value_or("");
  for (const std::string& glob : globs) {
    const auto fits = [&](const auto& object) { return matches(glob, object.name, top); };
    if (!options_.on_warning || std::ranges::any_of(contents_.arrays, fits) ||
        std::ranges::any_of(contents_.unsupported, fits)) {
      continue;
    }
    const auto group = std::ranges::find_if(contents_.groups, fits);
    std::string advice;
    if (group != contents_.groups.end()) {
      const auto is_member = [&](const ArrayInfo& in) { return is_within(in.name, group->name); };
      if (std::ranges::none_of(contents_.arrays, is_member)) continue;
      advice = fmt::format("; for the arrays of a group, write '{}/*'", glob);
    }
    options_.on_warning(
        fmt::format("{}: {} '{}' matches no array{}", input_.label(top), flag, glob, advice));
  }
}

void Conversion::choose() {
  request_.choice.require_matches(input_, contents_, "--where");
  const std::vector<Kind>& kinds = request_.kinds;
  transfers_.reserve(contents_.arrays.size());
  for (ArrayInfo& array : contents_.arrays) {
    const bool chosen = request_.choice.takes(input_, array.name) &&
                        (kinds.empty() || std::ranges::count(kinds, kind_of(array.dtype)) > 0);
    transfers_.push_back({.from = std::move(array), .chosen = chosen});
  }
  contents_.arrays.clear();
}

void Conversion::require_one_array() const {
  if (transfers_.size() == 1) return;
  const std::string top = input_.label(input_.name.value_or(""));
  if (transfers_.empty()) fail("{}: it holds no array that nxa can read", top);
  BriefList names;
  for (const Transfer& transfer : transfers_) names.add(fmt::format("'{}'", transfer.from.name));
  fail("{}: it holds {}, but {} holds one array; choose one as PATH:NAME, or write another format",
       top, names.text(), output_.format->name);
}

void Conversion::plan(Transfer& transfer) {
  const ArrayInfo& from = transfer.from;
  ArraySpec& to = transfer.to;
  to = {.name = output_name(from.name),
        .dtype = from.dtype,
        .shape = from.layout.shape(),
        .attributes = from.attributes,
        .compression = request_.compression,
        .axis_names = from.axis_names};
  // The first of the arrays that were appended to an npy file has no name.
  if (from.name.empty() && !renames_array_) to.name = join_names(to.name, "data");
  for (int axis = 0; axis < to.shape.size(); ++axis) transfer.axes.emplace_back(axis);

  if (transfer.chosen && request_.pipeline) apply_pipeline(transfer);
  if (transfer.chosen) {
    for (const Attribute& attribute : request_.attributes) set_attribute(to.attributes, attribute);
  }
  if (request_.keeps_layout) {
    const StoredForm stored = open(transfer);
    to.shape = stored.elements->shape();
    to.view = stored.view;
  }
  // A single array gets the usual message for chunks of another rank.
  if (request_.chunks && (request_.chunks->size() == to.shape.size() || transfers_.size() == 1)) {
    to.chunks = request_.chunks;
  }
  if (to.shape == from.layout.shape()) to.input_chunks = from.chunks;
  if (!to.compression) to.compression = inherited_compression(*input_.format, from, output_);
  if (!to.attributes.empty() && !output_.format->has_attributes) {
    leave_out("the attributes", from.name);
  }

  Output file = output_;
  file.name.reset();
  to = fit_to_output(file, std::move(to));
  if (transfer.computed || (transfer.chosen && !request_.attributes.empty())) {
    match_attributes(output_, to, warn_of(options_));
  }
}

void Conversion::apply_pipeline(Transfer& transfer) {
  const ArrayInfo& from = transfer.from;
  ArraySpec& to = transfer.to;
  const auto source = std::make_shared<AbsentSource>(from);
  try {
    const pipeline::Trace trace = request_.pipeline(expr_of(source));
    to.dtype = trace.result().dtype();
    const bool computes = trace.computes_on.contains("x");
    const auto is_kept_limit = [&](const Attribute& attribute) {
      return limits_values(attribute) &&
             find_attribute(request_.attributes, attribute.name) == nullptr;
    };
    if (computes ? has_packing(from.attributes)
                 : loses_unsigned(from.attributes, from.dtype, to.dtype)) {
      packed_.add(from.name);
    } else if (computes && std::ranges::any_of(from.attributes, is_kept_limit)) {
      limited_.add(from.name);
    }
    to.shape = trace.result().shape();
    transfer.axes = kept_axes(node_of(trace.result()), *source);
  } catch (const Error&) {
    rethrow_in(input_.label(from.name));
  }
  transfer.computed = true;

  to.axis_names = kept_names(transfer.axes, from.axis_names);
  for (int axis = 0; axis < std::ssize(from.axis_names); ++axis) {
    if (!from.axis_names[axis].empty() && std::ranges::count(transfer.axes, axis) == 0) {
      detach(from.name);
    }
  }
}

void Conversion::mark_unpacked() {
  Contents stored = stored_reader(*input_.reader).list(input_.name.value_or(""));
  for (Transfer& transfer : transfers_) {
    ArrayInfo& from = transfer.from;
    const auto array = std::ranges::lower_bound(stored.arrays, from.name, {}, &ArrayInfo::name);
    if (array == stored.arrays.end() || array->attributes.size() == from.attributes.size()) {
      continue;
    }
    from.attributes = std::move(array->attributes);
    transfer.computed = true;
  }
}

std::string Conversion::output_name(const std::string& name) const {
  if (!output_.name) return name;
  const std::size_t top = input_.name.value_or("").size();
  return join_names(*output_.name, top == 0 ? name : name.substr(std::min(top + 1, name.size())));
}

StoredForm Conversion::open(const Transfer& transfer) const {
  Expr result = expr_of(open_listed(input_, transfer.from).source);
  if (transfer.chosen && request_.pipeline) result = request_.pipeline(result).result();
  return stored_form(result, request_.keeps_layout);
}

void Conversion::fill(const Transfer& transfer, Sink& sink) {
  const std::string& name = transfer.from.name;
  const auto [elements, view] = open(transfer);
  const ArraySpec& to = transfer.to;
  if (elements->dtype() != to.dtype || elements->shape() != to.shape || view != to.view) {
    fail("{}: it changed while it was being converted", input_.label(name));
  }

  Options options = stretches_.next(bytes_of(transfer.from));
  if (options_.on_warning) {
    options.on_warning = [&](const std::string& message) {
      const std::string label = input_.label(name) + ": ";
      options_.on_warning(message.starts_with(label) ? message : label + message);
    };
  }
  execute(elements, sink, options);
}

void Conversion::check(const Transfer& transfer) {
  DiscardingSink sink;
  fill(transfer, sink);
}

void Conversion::leave_out(const Unsupported& object) {
  if (object.numeric) {
    fail("{}: cannot read it: {}; leave it out with {}", input_.label(object.name), object.reason,
         Setting::exclude);
  }
  left_out_.add(fmt::format("'{}' ({})", object.name, object.reason));
}

void Conversion::leave_out(std::string_view what, const std::string& name) {
  left_out_.add(name.empty() ? std::string(what) : fmt::format("{} of '{}'", what, name));
}

void Conversion::detach(const std::string& name) { detached_.insert(name); }

void Conversion::report() const {
  const auto warn = [&](const BriefList& names, std::string_view before, std::string_view after) {
    if (names.empty() || !options_.on_warning) return;
    options_.on_warning(fmt::format("{}: {} {}{}", input_.label(), before, names.text(), after));
  };
  BriefList detached;
  for (const std::string& name : detached_) detached.add(name);
  warn(packed_, "the pipeline computes on the values of",
       " as stored, without their packing attributes; --unpack applies those");
  warn(limited_, "the pipeline computes on",
       ", whose valid range stays; readers mask values outside it, so set another with --attr");
  warn(detached, "the pipeline moves axes, which are detached from their coordinates in", "");
  warn(left_out_, fmt::format("the {} output leaves out", output_.format->name), "");
}

}  // namespace nxa
