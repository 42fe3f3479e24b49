// The one path by which anything is written: draft, prepare, evaluate, commit.
#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "engine/evaluation.hpp"
#include "engine/execute.hpp"
#include "formats/files/draft.hpp"
#include "nxa/output.hpp"

namespace nxa {
namespace {

class DiscardingSink final : public Sink {
 public:
  DiscardingSink() : Sink({.in_memory = true}) {}
  void write(const Box& /*box*/, const Block& /*values*/, const WaitForTurn& /*wait*/) override {}
};

bool is_shelved(const Attribute& attribute) {
  return std::holds_alternative<Shelved>(attribute.value);
}

void add_arrays(Writer& writer, FileDraft& draft, const Intake& intake, const Options& options) {
  std::vector<Target> targets;
  targets.reserve(intake.checked.size() + intake.computed.size());
  for (const auto* numbers : {&intake.checked, &intake.computed}) {
    for (const std::size_t number : *numbers) {
      targets.push_back({std::move(draft.elements[number]), std::move(draft.labels[number])});
    }
  }
  Evaluation evaluation(std::move(targets), options);
  std::size_t next = 0;
  const std::function<void(Sink&)> fill = [&](Sink& sink) { evaluation.write(next++, sink); };

  for (DiscardingSink nowhere; next < intake.checked.size();) fill(nowhere);
  for (const std::size_t number : intake.computed) {
    const ArraySpec& spec = draft.outline.arrays[number];
    if (std::ranges::none_of(spec.attributes, is_shelved)) {
      writer.add_array(spec, fill);
      continue;
    }
    ArraySpec loaded = spec;
    loaded.attributes = unshelved(std::move(loaded.attributes));
    writer.add_array(loaded, fill);
  }
}

void write_draft(FileDraft draft, Losses& losses, const Input* input, const Output::State& output,
                 const Options& options) {
  const Warn warn = warn_of(options);
  const std::unique_ptr<Writer> writer = output.open_writer(warn);
  const Intake intake = writer->prepare(draft.outline, losses);
  losses.report(warn);
  add_arrays(*writer, draft, intake, options);
  writer->complete();
  losses.report(warn);
  if (input != nullptr) input->finish();
  writer->commit();
}

}  // namespace

void Output::save(const Group& group, const Options& options) const {
  const State& output = *state_;
  const Input* input = group.input.get();
  if (std::error_code ignored; output.how.in_place && input != nullptr &&
                               std::filesystem::equivalent(input->path(), output.path, ignored)) {
    fail("{}: it cannot change while it is being converted; leave {} out", output.path,
         Setting::in_place);
  }
  Losses losses(input != nullptr ? input->label() : output.label(), group.name, format());
  write_draft(draft_of(group, output, losses, warn_of(options)), losses, input, output, options);
}

void Output::save(const Variable& variable, const Options& options) const {
  Losses losses(state_->label(), "", format());
  write_draft(draft_of(variable, *state_, warn_of(options)), losses, nullptr, *state_, options);
}

PlanSummary Output::plan(const Variable& variable, const Options& options) const {
  const Format& format = *state_->format;
  const FileDraft draft = draft_of(variable, *state_, warn_of(options));
  SinkTraits sink = format.sink_traits(draft.outline.arrays[0]);
  if (state_->path == "-" && !format.has_names) sink.sequential = true;
  return summarize_plan(draft.elements[0], sink, options);
}

}  // namespace nxa
