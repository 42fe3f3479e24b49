#include "formats/files/input.hpp"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/codecs/compressed_file.hpp"
#include "formats/csv/csv.hpp"
#include "formats/files/checked_source.hpp"
#include "formats/files/detect.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/locator.hpp"
#include "formats/format/name_list.hpp"
#include "formats/raw/raw.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/storage/remote/remote.hpp"

namespace nxa {
namespace {

/// Also takes "run.h5/grid/temp", where a file stands in a folder's place.
Locator locate(std::string_view text) {
  Locator locator = split_at_colon(text);
  if (locator.name || remote::is_url(text)) return locator;
  for (auto slash = text.find('/'); slash != text.npos; slash = text.find('/', slash + 1)) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(text.substr(0, slash), ignored)) {
      return {std::string(text.substr(0, slash)), clean_name(text.substr(slash))};
    }
  }
  return locator;
}

bool is_empty(const Contents& contents) {
  return contents.groups.empty() && contents.arrays.empty() && contents.unsupported.empty();
}

std::string list_text(const std::vector<std::string>& items) {
  BriefList list(12);
  for (const std::string& item : items) list.add(item);
  return list.text();
}

/// The arrays, and the numbers that nxa cannot read: these too keep an array from being the only
/// one.
std::vector<std::string> candidates(const Contents& contents) {
  std::vector<std::string> names;
  names.reserve(contents.arrays.size());
  for (const ArrayInfo& array : contents.arrays) names.push_back(array.name);
  for (const Unsupported& object : contents.unsupported) {
    if (object.numeric) names.push_back(object.name);
  }
  return names;
}

/// The name's likely spelling, or else an array of that name in another group.
std::string name_suggestion(const std::string& name, const std::vector<std::string>& known) {
  std::string text = suggestion(name, std::vector<std::string_view>(known.begin(), known.end()));
  if (!text.empty()) return text;
  const std::string ending = "/" + name;
  const auto found = std::ranges::find_if(known, [&](auto& in) { return in.ends_with(ending); });
  return found == known.end() ? "" : fmt::format("; did you mean '{}'?", *found);
}

[[noreturn]] void fail_missing(const OpenInput& input) {
  std::vector<std::string> names = candidates(input.reader().list(""));
  const bool has_default = std::erase(names, "") > 0;
  std::string holds = names.empty() ? "no arrays" : list_text(names);
  if (has_default) {
    holds = names.empty() ? "one array, which has no name" : "an array without a name, " + holds;
  }
  fail("{}: there is no '{}' (it holds {}){}", input.label(), input.top(), holds,
       name_suggestion(input.top(), names));
}

[[noreturn]] void fail_without_arrays(const std::string& label, const Contents& contents) {
  std::vector<std::string> others;
  others.reserve(contents.unsupported.size());
  for (const Unsupported& object : contents.unsupported) {
    others.push_back(fmt::format("{} ({})", object.name, object.reason));
  }
  fail("{}: it holds no numeric array{}{}", label, others.empty() ? "" : ", only ",
       list_text(others));
}

bool is_told_raw(const InputFile& file, const LoadOptions& how) {
  if (!how.format.empty()) return &format_named(how.format) == &raw_format;
  return how.dtype && raw_format.has_suffix(without_compression_suffix(file.path().native()));
}

/// Raw elements may start like anything, so they count as compressed only by their suffix.
bool needs_decompressing(InputFile& file, const LoadOptions& how) {
  const std::string_view path = file.path().native();
  if (is_told_raw(file, how) && without_compression_suffix(path) == path) return false;
  return is_compressed(file);
}

const Format& choose_format(InputFile& file, const LoadOptions& how) {
  const Format* named = how.format.empty() ? nullptr : &format_named(how.format);
  if (file.is_folder()) return detect_format(file);
  if (named != nullptr) return *named;
  if (is_told_raw(file, how)) return raw_format;
  return detect_format(file, /*may_be_raw=*/how.dtype || how.layout);
}

std::unique_ptr<Reader> open_by_content(const std::shared_ptr<InputFile>& file,
                                        const ReadOptions& options) {
  const Format& format = detect_format(*file, /*may_be_raw=*/true);
  if (!format.has_names) fail_damaged("{}: it is no file of named arrays", file->name());
  // Else an index could name itself.
  ReadOptions own = options;
  own.open_part = [](const std::shared_ptr<InputFile>& part,
                     const ReadOptions& /*options*/) -> std::unique_ptr<Reader> {
    fail_damaged("{}: it is a part of a part of the input", part->name());
  };
  return format.open(file, own);
}

}  // namespace

OpenInput::OpenInput(std::string_view text, LoadOptions how, const Options& options, bool joins)
    : how_(std::move(how)) {
  if (how_.raw && how_.unpack)
    fail("{} and {} are opposites; give one of them", Setting::raw, Setting::unpack);
  Locator locator = locate(text);
  if (how_.name && locator.name) {
    fail("{}: it names an array, and so does {}; leave one out", remote::without_secrets(text),
         Setting::name);
  }
  path_ = std::move(locator.path);
  top_ = how_.name ? clean_name(*how_.name) : locator.name.value_or("");

  if (remote::is_url(path_)) remote::forget(path_);
  if (std::error_code absent;
      options.team && (path_ == "-" || std::filesystem::is_other(path_, absent))) {
    fail("{}: only one rank could read a pipe; save it as a file first",
         path_ == "-" ? "standard input" : path_);
  }
  auto file = std::make_shared<InputFile>(path_);
  versions_ = file->versions();
  versions_->note(file);
  if (needs_decompressing(*file, how_)) file = decompressed(file);
  is_stream_ = !file->has_folder();
  format_ = &choose_format(*file, how_);
  if (format_->open == nullptr) {
    fail("{}: nxa writes {}, but does not read it", file->name(), format_->name);
  }
  if (how_.layout && format_ != &raw_format) {
    fail("{}: it is {}, and {}, {}, {} and {} apply only with {} raw", file->name(), format_->name,
         Setting::shape, Setting::skip, Setting::endian, Setting::order, Setting::input_format);
  }
  if (!how_.skip_rows.empty() && format_ != &csv_format) {
    fail("{}: it is {}, and {} applies only to CSV", file->name(), format_->name,
         Setting::skip_rows);
  }
  if (how_.reread) file->spool();
  reader_ = format_->open(file, {.dtype = how_.dtype,
                                 .allow_external = how_.allow_external,
                                 .warn = warn_of(options),
                                 .list_only = how_.metadata_only,
                                 .stored = how_.raw && !how_.metadata_only,
                                 .joins = joins,
                                 .raw = how_.layout,
                                 .threads = options.threads,
                                 .skip_rows = how_.skip_rows,
                                 .open_part = open_by_content});
}

std::string OpenInput::label(std::string_view name) const {
  return label_of(path_ == "-" ? "standard input" : path_, name);
}

void OpenInput::finish() const {
  if (!how_.metadata_only) reader_->finish();
  versions_->check();
}

Contents OpenInput::list() const { return require_found(reader_->list(top_)); }

Contents OpenInput::walk(const Reader::Visit& visit) const {
  return require_found(reader_->walk(top_, visit));
}

Contents OpenInput::require_found(Contents contents) const {
  if (!top_.empty() && is_empty(contents)) fail_missing(*this);
  const std::string file = label();
  for (const ArrayInfo& array : contents.arrays) check_depth(file, array.name);
  for (const Unsupported& object : contents.unsupported) check_depth(file, object.name);
  return contents;
}

std::optional<OpenArray> OpenInput::find(const std::string& name) const {
  const std::scoped_lock lock(opening_);
  std::optional<OpenArray> array;
  InputVersions::Part part = versions_->part_for([&] { array = reader_->open(name); });
  if (array) array->source = checked_source(std::move(array->source), std::move(part));
  return array;
}

void OpenInput::fail_to_choose(const Contents& contents) const {
  const std::vector<std::string> names = candidates(contents);
  if (names.empty()) fail_without_arrays(label(top_), contents);
  fail("{}: {} {}; choose one, as in {}", label(top_),
       top_.empty() ? "it holds" : "it is a group of", list_text(names), label_of(path_, names[0]));
}

OpenArray OpenInput::checked(OpenArray array) const {
  if (how_.dtype && *how_.dtype != array.info.dtype) {
    fail("{}: it is {}, and {} only names a type that the file does not tell; use cast({})",
         label(array.info.name), array.info.dtype, Setting::dtype, *how_.dtype);
  }
  return array;
}

}  // namespace nxa
