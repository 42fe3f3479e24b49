#include "formats/files/input.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/brief_list.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "formats/files/checked_source.hpp"
#include "formats/files/detect.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/locator.hpp"
#include "formats/files/unpack.hpp"
#include "formats/format/name_list.hpp"
#include "formats/raw/raw.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

/// Also takes "run.h5/grid/temp", where a file stands in a folder's place.
Locator locate(std::string_view text) {
  Locator locator = split_at_colon(text);
  if (locator.name) return locator;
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

[[noreturn]] void fail_missing(const Input& input) {
  std::vector<std::string> names = candidates(input.reader->list(""));
  const bool has_default = std::erase(names, "") > 0;
  std::string holds = names.empty() ? "no arrays" : list_text(names);
  if (has_default) {
    holds = names.empty() ? "one array, which has no name" : "an array without a name, " + holds;
  }
  fail("{}: there is no '{}' (it holds {}){}", input.label(), *input.name, holds,
       name_suggestion(*input.name, names));
}

Contents require_found(const Input& input, Contents contents) {
  if (!input.name.value_or("").empty() && is_empty(contents)) fail_missing(input);
  const std::string file = input.label();
  for (const ArrayInfo& array : contents.arrays) check_depth(file, array.name);
  for (const Unsupported& object : contents.unsupported) check_depth(file, object.name);
  return contents;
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

OpenArray open_named_or_only(const Input& input) {
  const std::string name = input.name.value_or("");
  if (std::optional<OpenArray> array = input.reader->open(name)) return *std::move(array);

  const Contents contents = list_contents(input);
  const std::string label = input.label(name);
  const std::vector<std::string> names = candidates(contents);
  if (names.empty()) fail_without_arrays(label, contents);
  if (names.size() == 1 && name.empty()) {
    if (std::optional<OpenArray> array = input.reader->open(names[0])) return *std::move(array);
  }
  fail("{}: {} {}; choose one, as in {}", label, name.empty() ? "it holds" : "it is a group of",
       list_text(names), label_of(input.path, names[0]));
}

const Format& choose_format(InputFile& file, const Format* from, const ReadOptions& options) {
  if (file.is_folder()) return detect_format(file);
  if (from != nullptr) return *from;
  if (options.dtype && format_of_suffix(file.path().native()) == &raw_format) return raw_format;
  return detect_format(file, /*may_be_raw=*/options.dtype || options.raw);
}

}  // namespace

std::string Input::label(std::string_view object) const {
  return label_of(path == "-" ? "standard input" : path, object);
}

void Input::finish() const {
  reader->finish();
  versions->check();
}

Input open_input(std::string_view text, const Format* from, const ReadOptions& options) {
  Locator locator = locate(text);
  const auto file = std::make_shared<InputFile>(locator.path);
  file->versions()->note(file);
  const bool is_stream = !file->has_folder();
  const Format& format = choose_format(*file, from, options);
  if (format.open == nullptr) {
    fail("{}: nxa writes {}, but does not read it", file->name(), format.name);
  }
  if (options.raw && &format != &raw_format) {
    fail("{}: it is {}, and {}, {}, {} and {} apply only with {} raw", file->name(), format.name,
         Setting::shape, Setting::skip, Setting::endian, Setting::order, Setting::input_format);
  }
  if (options.spool) file->spool();
  std::unique_ptr<Reader> reader = format.open(file, options);
  return {.path = std::move(locator.path),
          .name = std::move(locator.name),
          .format = &format,
          .reader = options.unpack ? unpacking(std::move(reader)) : std::move(reader),
          .dtype = options.dtype,
          .unpacked = options.unpack,
          .is_stream = is_stream,
          .versions = file->versions()};
}

OpenArray open_array(const Input& input) {
  OpenArray array = open_named_or_only(input);
  if (input.dtype && *input.dtype != array.info.dtype) {
    fail("{}: it is {}, and {} only names a type that the file does not tell; use cast({})",
         input.label(array.info.name), array.info.dtype, Setting::dtype, *input.dtype);
  }
  array.source = checked_source(std::move(array.source), input.versions);
  return array;
}

OpenArray open_listed(const Input& input, const ArrayInfo& array) {
  std::optional<OpenArray> opened = input.reader->open(array.name);
  if (!opened) {
    fail("{}: it is listed, but cannot be opened under that name", input.label(array.name));
  }
  return *std::move(opened);
}

Contents list_contents(const Input& input) {
  return require_found(input, input.reader->list(input.name.value_or("")));
}

Contents walk_contents(const Input& input, const Reader::Visit& visit) {
  return require_found(input, input.reader->walk(input.name.value_or(""), visit));
}

}  // namespace nxa
