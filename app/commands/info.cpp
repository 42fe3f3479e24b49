#include <fmt/ranges.h>

#include <algorithm>

#include "app/command.hpp"
#include "app/inputs.hpp"
#include "app/json.hpp"
#include "app/table.hpp"
#include "array/fail.hpp"
#include "array/text.hpp"
#include "formats/common/number_text.hpp"

namespace nxa::app {
namespace {

constexpr std::size_t longest_value = 200;

/// Those of the group that the input names, or of the file.
Attributes top_attributes(const Input& input, const Contents& contents) {
  const auto top = std::ranges::find(contents.groups, input.name.value_or(""), &GroupInfo::name);
  return top == contents.groups.end() ? Attributes() : top->attributes;
}

Json json_of(const ArrayInfo& array) {
  return Json::object({
      {"name", array.name},
      {"dtype", name_of(array.dtype)},
      {"shape", array.layout.shape()},
      {"strides", array.layout.strides()},
      {"offset", array.layout.offset()},
      {"chunks", array.chunks ? Json(*array.chunks) : Json()},
      {"compression", array.compression.empty() ? Json() : Json(array.compression)},
      {"stored_bytes", array.stored_bytes},
      {"attributes", array.attributes},
  });
}

void print_json(const Input& input, const Contents& contents) {
  std::vector<Json> arrays(contents.arrays.size());
  std::ranges::transform(contents.arrays, arrays.begin(), json_of);
  std::vector<Json> unsupported(contents.unsupported.size());
  std::ranges::transform(contents.unsupported, unsupported.begin(), [](const Unsupported& object) {
    return Json::object({{"name", object.name}, {"reason", object.reason}});
  });
  const Json report = Json::object({
      {"path", input.path},
      {"format", input.format->name},
      {"attributes", top_attributes(input, contents)},
      {"arrays", Json::list(arrays)},
      {"unsupported", Json::list(unsupported)},
  });
  print_line(report.text());
}

struct ValueText {
  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  std::string operator()(const std::vector<std::string>& texts) const {
    return texts.empty() ? "[]" : fmt::format("[\"{}\"]", fmt::join(texts, "\", \""));
  }
  std::string operator()(const Array& array) const {
    return nested_list(array, NumberStyle::plain);
  }
  std::string operator()(const JsonText& json) const { return json.text; }
};

std::string shortened(std::string text) {
  if (text.size() <= longest_value) return text;
  std::size_t end = longest_value;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // Not inside a UTF-8 character.
  return text.substr(0, end) + "...";
}

std::vector<std::string> lines_of(const Attributes& attributes) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : attributes) {
    lines.push_back(fmt::format("{} = {}", name, shortened(std::visit(ValueText(), value))));
  }
  return lines;
}

void print_heading(const Input& input, const Contents& contents) {
  std::int64_t bytes = 0;
  for (const ArrayInfo& array : contents.arrays) bytes += array.stored_bytes;
  print_line(fmt::format("{}: {}, {}, {}", styled(printable(input.path), Style::bold),
                         input.format->name, counted(std::ssize(contents.arrays), "array"),
                         size_text(bytes)));
  for (const std::string& line : lines_of(top_attributes(input, contents))) {
    print_line("  " + printable(line));
  }
}

void print_arrays(const std::vector<ArrayInfo>& arrays) {
  Table table({{.title = "name", .style = Style::cyan},
               {"dtype"},
               {"shape"},
               {"strides"},
               {"chunks"},
               {"compression"},
               {"stored", Table::Align::right}});
  for (const ArrayInfo& array : arrays) {
    const Layout& layout = array.layout;
    table.add_row({array.name, std::string(name_of(array.dtype)), to_string(layout.shape()),
                   layout.contiguous() ? "" : to_string(layout.strides()),
                   array.chunks ? to_string(*array.chunks) : "", array.compression,
                   size_text(array.stored_bytes)},
                  lines_of(array.attributes));
  }
  table.print_as_paragraph();
}

/// Only groups with attributes: the others show in their arrays' names.
void print_groups(const Input& input, const std::vector<GroupInfo>& groups) {
  Table table({{.title = "group", .style = Style::cyan}});
  for (const auto& [name, attributes] : groups) {
    if (!attributes.empty() && name != input.name.value_or("")) {
      table.add_row({name}, lines_of(attributes));
    }
  }
  table.print_as_paragraph();
}

void print_unsupported(const std::vector<Unsupported>& objects) {
  Table table({{.title = "name", .style = Style::cyan}, {"not readable"}});
  for (const Unsupported& object : objects) table.add_row({object.name, object.reason});
  table.print_as_paragraph();
}

int info(const Arguments& arguments, const Options& options) {
  for (const std::string& text : arguments.operands) {
    const Input input = open_operand(text, arguments, options);
    const Contents contents = list_contents(input);
    check_dtype_applied(input, contents.arrays, arguments);
    if (arguments.has(flags::json)) {
      print_json(input, contents);
      continue;
    }
    if (&text != &arguments.operands.front()) print_line();
    print_heading(input, contents);
    print_arrays(contents.arrays);
    print_groups(input, contents.groups);
    print_unsupported(contents.unsupported);
  }
  return exit_success;
}

}  // namespace

const Command info_command{
    .name = "info",
    .usage = "INPUT...",
    .least_operands = 1,
    .most_operands = Command::any_number,
    .summary = "List what files hold, from their metadata alone.",
    .detail =
        "PATH:NAME lists one array or group. Strides are shown where an array is not stored in C "
        "order. Long attributes are cut short, except in JSON.",
    .flags = {&flags::json, &flags::from, &flags::dtype, &flags::allow_external},
    .examples = {"nxa info run.h5", "nxa info --json *.npy"},
    .run = info,
};

}  // namespace nxa::app
