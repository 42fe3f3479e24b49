// The one path by which anything is written: draft, prepare, evaluate, commit.
#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/fail.hpp"
#include "base/names.hpp"
#include "engine/evaluation.hpp"
#include "engine/execute.hpp"
#include "formats/csv/csv.hpp"
#include "formats/csv/rows.hpp"
#include "formats/csv/table.hpp"
#include "formats/elements/discarding_sink.hpp"
#include "formats/files/draft.hpp"
#include "formats/files/team_filling.hpp"
#include "formats/files/variables.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/storage/output_file.hpp"
#include "formats/storage/remote/url.hpp"
#include "formats/storage/store.hpp"
#include "formats/tiff/tiff.hpp"
#include "group/choice.hpp"
#include "nxa/output.hpp"
#include "ops/labels.hpp"
#include "team/ledger.hpp"

namespace nxa {
namespace {

bool is_shelved(const Attribute& attribute) {
  return std::holds_alternative<Shelved>(attribute.value);
}

/// Only rank 0 of a team has a `writer`.
void add_arrays(Writer* writer, FileDraft& draft, const Intake& intake, const Format& format,
                const Options& options) {
  std::vector<Target> targets;
  targets.reserve(intake.checked.size() + intake.computed.size());
  for (const auto* numbers : {&intake.checked, &intake.computed}) {
    for (const std::size_t number : *numbers) {
      targets.push_back({std::move(draft.elements[number]), std::move(draft.labels[number])});
    }
  }
  Evaluation evaluation(std::move(targets), options);
  std::size_t next = 0;
  const auto fill_next = [&](Sink* sink) {
    if (!options.team) return evaluation.write(next++, *sink);
    fill_as_team(*options.team, evaluation, next++, format, sink);
  };
  const std::function<void(Sink&)> fill = [&](Sink& sink) { fill_next(&sink); };

  for (DiscardingSink nowhere; next < intake.checked.size();) fill(nowhere);
  for (const std::size_t number : intake.computed) {
    if (writer == nullptr) {
      fill_next(nullptr);
      continue;
    }
    const ArraySpec& spec = draft.outline.arrays[number];
    if (std::ranges::none_of(spec.attributes, is_shelved)) {
      writer->add_array(spec, fill);
      continue;
    }
    ArraySpec loaded = spec;
    loaded.attributes = unshelved(std::move(loaded.attributes));
    writer->add_array(loaded, fill);
  }
}

/// Nothing, unless the output is a folder of its own.
InputFolder folder_of(const Input* input, const Output::State& output) {
  const auto* listed = dynamic_cast<const ListedInput*>(input);
  const bool is_folder = output.format->is_folder || output.is_model;
  if (listed == nullptr || !is_folder || output.name) return {};
  InputFolder folder = listed->file->reader().folder(listed->file->top());
  if (listed->file->how().raw) {
    for (auto& [key, checkpoint] : folder.checkpoints) checkpoint.has_scaled_weights = false;
  }
  return folder;
}

bool holds_anything(const std::string& path) {
  if (remote::is_url(path)) return is_taken(path);
  std::error_code absent;
  return !std::filesystem::is_empty(path, absent) && !absent;
}

/// Looks into the file that is added to, which from the first look on no other run changes.
Existing contents_of(Output::State& output, const Options& options) {
  if (!output.name || output.path == "-" || !holds_anything(output.path)) return {};
  struct Opened {
    std::shared_ptr<const OpenInput> file;
    FindVariable find;
  };
  const auto opened = [&output, &options, known = std::make_shared<Opened>()]() -> const Opened& {
    if (known->file) return *known;
    if (leads(options)) output.take_lock();
    known->file = std::make_shared<const OpenInput>(
        output.path, LoadOptions{.format = std::string(output.format->name)}, options);
    known->find = finder(known->file);
    return *known;
  };
  const auto axes_in = [opened](const std::string& group) {
    std::map<std::string, std::map<std::string, std::int64_t>> axes;
    for (const ArrayInfo& array : opened().file->reader().list(group).arrays) {
      for (int axis = 0; axis < std::ssize(array.axis_names) && parent_name(array.name) == group;
           ++axis) {
        axes[array.name][array.axis_names[axis]] = array.layout.shape()[axis];
      }
    }
    return axes;
  };
  return {[opened](const std::string& name) { return opened().find(name); }, axes_in};
}

/// Returns only if all ranks have come this far.
void finish_reading(const Input* input, const Options& options) {
  if (input != nullptr) input->finish();
  if (options.team) compare_ledgers(*options.team);
}

void write_draft(FileDraft draft, Losses& losses, const Input* input, InputFolder folder,
                 const Output::State& output, const Options& options) {
  const Warn warn = warn_of(options);
  std::unique_ptr<Writer> writer;
  Intake intake;
  if (options.team) compare_ledgers(*options.team);
  if (leads(options)) {
    writer = output.open_writer(warn, std::move(folder), /*is_shared=*/options.team != nullptr);
    intake = writer->prepare(draft.outline, losses);
    losses.report(warn);
  }
  if (options.team) options.team->broadcast("the arrays to write", intake);
  add_arrays(writer.get(), draft, intake, *output.format, options);
  if (writer) {
    writer->complete();
    losses.report(warn);
  }
  finish_reading(input, options);
  if (writer) writer->commit();
}

/// Text that the format has no place for, at all or beside the numbers, is then a loss like any.
Group with_text_carried(Group group, const Format& format) {
  const auto has_text = [](const auto& each) { return is_text(each.second); };
  if ((format.has_text && format.has_names) || std::ranges::all_of(group.variables, has_text) ||
      std::ranges::none_of(group.variables, has_text))
    return group;
  const std::set<std::string> coordinates =
      format.has_names ? std::set<std::string>() : group.coordinate_names();
  for (const auto& [name, variable] : group.variables) {
    if (is_text(variable) && !coordinates.contains(name)) group.carried[name] = {"text"};
  }
  std::erase_if(group.variables, has_text);
  return group;
}

/// For an output that replaces its input. nxa writes no header but with a table's labels.
void leave_out_header(const Output::State& output, Losses& losses) {
  if (output.format != &csv_format) return;
  if (InputFile old(output.path); !csv::find_table(old, "").names.empty()) {
    losses.leave_out("the header", "");
  }
}

/// The array or group of `file` that a result of this name is from: else its only array, if any.
std::optional<std::string> origin_in(const Group& file, const std::string& name) {
  const auto is_inside = [&](const auto& member) { return is_within(member.first, name); };
  if (!name.empty() && (std::ranges::any_of(file.variables, is_inside) ||
                        std::ranges::any_of(file.subgroups, is_inside)))
    return name;
  const std::set<std::string> data = data_names(file);
  return data.size() == 1 ? std::optional(*data.begin()) : std::nullopt;
}

/// For one array or group that replaces the file that it is from. Its coordinates go with it.
void leave_out_rest(const Output::State& output, const std::string& result, Losses& losses) {
  // A TIFF file may hold several arrays, although nxa writes one.
  if (!output.format->has_names && output.format != &tiff_format) return;
  const Group old = open(output.path, {.raw = true, .metadata_only = true});
  const std::optional<std::string> part = origin_in(old, result);
  const auto is_left = [&](const std::string& name) { return !part || !is_within(name, *part); };
  std::set<std::string> coordinates;
  for (const auto& [name, variable] : old.variables) {
    const ops::LabelsPtr& labels = ops::labels_of(variable);
    if (is_left(name) || !labels) continue;
    for (const ops::Coordinate& each : labels->coordinates) coordinates.insert(each.path);
  }
  for (const auto& [name, variable] : old.variables) {
    if (is_left(name) && !coordinates.contains(name)) losses.leave_out("the values", name);
  }
  for (const auto& [name, object] : old.carried) {
    if (is_left(name)) losses.leave_out("the values", name);
  }
  if (!old.attributes.empty()) losses.leave_out("the attributes of the root group", "");
  for (const auto& [name, attributes] : old.subgroups) {
    if (is_left(name) && !attributes.empty()) losses.leave_out("the attributes", name);
  }
}

void write_as_table(const Group& group, const Output::State& output, const Options& options) {
  const Tabulation table = tabulated(group, options);
  OutputFile file(leads(options) ? output.path : "/dev/null",
                  {.overwrite = output.how.overwrite, .lock = output.lock, .etag = output.etag},
                  {.text = true});
  csv::write_rows(file.file(), table, options);
  finish_reading(group.input.get(), options);
  file.commit();
}

}  // namespace

void Output::save(const Group& group, const Options& options) const {
  State output = *state_;
  if (output.how.table) return write_as_table(group, output, options);
  const Input* input = group.input.get();
  InputFolder folder = folder_of(input, output);
  output.require_format(folder);
  const bool is_input = input != nullptr && is_same_place(input->path(), output.path);
  if (output.how.in_place && is_input) {
    fail("{}: it cannot change while it is being converted; leave {} out", output.path,
         Setting::in_place);
  }
  Losses losses({.input = input != nullptr ? input->label() : output.label(),
                 .top = group.name,
                 .format = format(),
                 .allowed = output.how.allow_loss,
                 .replaces_input = is_input && !output.name});
  if (is_input) leave_out_header(output, losses);
  if (is_input && !output.name && output.how.overwrite && !group.name.empty()) {
    leave_out_rest(output, group.name, losses);
  }
  const Group held = with_text_carried(group, *output.format);
  FileDraft draft = draft_of(held, output, contents_of(output, options), losses);
  write_draft(std::move(draft), losses, input, std::move(folder), output, options);
}

void Output::save(const Variable& variable, const Options& options) const {
  if (state_->how.table) {
    return save(Group{.name = variable.name(), .variables = {{"", variable}}}, options);
  }
  state_->require_format({});
  State output = *state_;
  const bool replaces_input = output.is_input && !output.name;
  Losses losses({.input = output.label(),
                 .format = format(),
                 .allowed = output.how.allow_loss,
                 .replaces_input = replaces_input});
  if (replaces_input && output.how.overwrite) {
    leave_out_header(output, losses);
    leave_out_rest(output, variable.name(), losses);
  }
  FileDraft draft = draft_of(variable, output, contents_of(output, options), losses);
  write_draft(std::move(draft), losses, nullptr, {}, output, options);
}

PlanSummary Output::plan(const Variable& variable, const Options& options) const {
  state_->require_format({});
  const Format& format = *state_->format;
  Losses losses({.input = state_->label(), .format = format.name});
  const FileDraft draft = draft_of(variable, *state_, {}, losses);
  const std::vector<ArraySpec>& arrays = draft.outline.arrays;
  const auto data = std::ranges::find(arrays, false, &ArraySpec::is_coordinate);
  SinkTraits sink = format.sink_traits(*data);
  if (state_->path == "-" && !format.has_names) sink.sequential = true;
  return summarize_plan(draft.elements[data - arrays.begin()], sink, options);
}

}  // namespace nxa
