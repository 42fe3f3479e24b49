#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <map>

#include "app/cli/command.hpp"
#include "app/cli/inputs.hpp"
#include "app/cli/process.hpp"
#include "app/cli/spelling.hpp"
#include "app/report/json.hpp"
#include "app/report/table.hpp"
#include "app/report/words.hpp"
#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "kernels/number_text.hpp"

namespace nxa::app {
namespace {

constexpr std::size_t longest_value = 200;
constexpr int deepest_branch = 32;

Json array_json(const ArrayInfo& array) {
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

void print_listing_as_json(const Input& input, const Contents& contents) {
  std::vector<Json> unsupported(contents.unsupported.size());
  std::ranges::transform(contents.unsupported, unsupported.begin(), [](const Unsupported& object) {
    return Json::object({{"name", object.name}, {"reason", spelled(object.reason)}});
  });
  const auto top = std::ranges::find(contents.groups, input.name.value_or(""), &GroupInfo::name);
  const Json attributes = top == contents.groups.end() ? Attributes() : top->attributes;

  // An array at a time, as all their attributes may not fit in memory.
  print(fmt::format(R"({{"path": {}, "format": {}, "attributes": {}, "arrays": [)",
                    Json(input.path).text(), Json(input.format->name).text(), attributes.text()));
  for (const ArrayInfo& array : contents.arrays) {
    if (&array != contents.arrays.data()) print(", ");
    print(array_json(array).text());
  }
  print_line(fmt::format(R"(], "unsupported": {}}})", Json::list(unsupported).text()));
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
  std::string operator()(const Shelved& shelved) const {
    return std::visit(*this, shelved.load().value);
  }
};

std::string shortened(std::string text) {
  if (text.size() <= longest_value) return text;
  std::size_t end = longest_value;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // Not inside a UTF-8 character.
  return text.substr(0, end) + "...";
}

void add_notes(Table::Row& row, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    row.notes.push_back(fmt::format("{} = {}", name, shortened(std::visit(ValueText(), value))));
  }
}

/// Sums stop growing where a header's claims would overflow them.
struct Totals {
  std::int64_t arrays = 0;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  std::int64_t stored_bytes = 0;

  void add(const ArrayInfo& array) {
    const auto grow = [](std::int64_t& sum, std::int64_t more) {
      sum += std::min(more, std::numeric_limits<std::int64_t>::max() - sum);
    };
    ++arrays;
    grow(elements, array.layout.size());
    grow(bytes, packed_bytes(array.dtype, array.layout.size()));
    grow(stored_bytes, array.stored_bytes);
  }

  [[nodiscard]] std::string stored_text() const {
    return stored_bytes == bytes ? "" : size_text(stored_bytes);
  }
};

/// What goes by one name. An array or a compound may have members, as a group does.
struct Branch {
  const GroupInfo* group = nullptr;
  const ArrayInfo* array = nullptr;
  const Unsupported* unsupported = nullptr;
  Totals totals;  ///< Of this and all below it.
  std::map<std::string_view, Branch> children;

  /// Makes the branches on the way, and counts `array` in them.
  Branch& reach(std::string_view name, const ArrayInfo* counted_array = nullptr) {
    Branch* branch = this;
    for (int depth = 1;; ++depth) {
      if (counted_array != nullptr) branch->totals.add(*counted_array);
      if (name.empty()) return *branch;
      const std::size_t slash = depth < deepest_branch ? name.find('/', 1) : std::string_view::npos;
      const bool last = slash >= name.size() - 1;
      branch = &branch->children[last ? name : name.substr(0, slash)];
      name = last ? "" : name.substr(slash + 1);
    }
  }

  /// Whether it says no more than the name of its one child would.
  [[nodiscard]] bool only_leads_on() const {
    return children.size() == 1 && array == nullptr && unsupported == nullptr &&
           (group == nullptr || group->attributes.empty());
  }
};

Branch tree_of(const Contents& contents, std::string_view top) {
  const auto below_top = [&](std::string_view name) {
    return top.empty() ? name : name.substr(std::min(name.size(), top.size() + 1));
  };
  Branch root;
  for (const GroupInfo& group : contents.groups) root.reach(below_top(group.name)).group = &group;
  for (const ArrayInfo& array : contents.arrays) {
    root.reach(below_top(array.name), &array).array = &array;
  }
  for (const Unsupported& object : contents.unsupported) {
    root.reach(below_top(object.name)).unsupported = &object;
  }
  return root;
}

std::string layout_text(const Layout& layout) {
  if (layout.contiguous()) return "";
  Dims backwards = all_axes(layout.rank());
  std::ranges::reverse(backwards);
  const Layout fortran(layout.shape(), dense_strides(layout.shape(), backwards));
  return layout == fortran ? "F order" : "strides " + to_string(layout.strides());
}

std::string compression_text(const ArrayInfo& array, const Totals& own) {
  if (array.compression.empty() || own.stored_bytes == 0) return array.compression;
  const double ratio = static_cast<double>(own.bytes) / static_cast<double>(own.stored_bytes);
  return fmt::format("{} {:.{}f}x", array.compression, ratio, ratio < 100 ? 1 : 0);
}

Table make_table() {
  return Table({{.title = "name", .style = Style::cyan},
                {"dtype"},
                {"shape"},
                {"size", Table::Align::right},
                {"stored", Table::Align::right},
                {"layout"},
                {"chunks"},
                {"codec"}});
}

/// `stem` is the lines that pass the branch on their way to later ones.
void add_rows(Table& table, const Branch& branch, Table::Row row, const std::string& stem) {
  row.margin = stem + (branch.children.empty() ? "  " : "│ ");
  if (branch.group != nullptr) add_notes(row, branch.group->attributes);
  if (branch.unsupported != nullptr)
    row.remark = "not read: " + spelled(branch.unsupported->reason);
  if (const ArrayInfo* array = branch.array) {
    Totals own;
    own.add(*array);
    row.cells.insert(
        row.cells.end(),
        {std::string(name_of(array->dtype)), to_string(array->layout.shape()), size_text(own.bytes),
         own.stored_text(), layout_text(array->layout),
         array->chunks ? to_string(*array->chunks) : "", compression_text(*array, own)});
    if (std::ranges::any_of(array->axis_names, [](auto& name) { return !name.empty(); })) {
      row.notes.push_back(fmt::format("axes: {}", fmt::join(array->axis_names, ", ")));
    }
    add_notes(row, array->attributes);
  } else if (branch.totals.arrays > 1 && branch.unsupported == nullptr) {
    row.cells.insert(row.cells.end(),
                     {"", "", size_text(branch.totals.bytes), branch.totals.stored_text()});
  }
  table.add(std::move(row));

  std::size_t left = branch.children.size();
  for (const auto& [first_part, first] : branch.children) {
    std::string name(first_part);
    const Branch* child = &first;
    for (; child->only_leads_on(); child = &child->children.begin()->second) {
      name.append("/").append(child->children.begin()->first);
    }
    const bool is_group = child->array == nullptr && child->unsupported == nullptr;
    const bool last = --left == 0;
    add_rows(table, *child,
             {.cells = {is_group ? name + '/' : name},
              .lead = stem + (last ? "└─ " : "├─ "),
              .style = is_group ? std::optional(Style::bold) : std::nullopt},
             stem + (last ? "   " : "│  "));
  }
}

void print_totals(const Totals& totals) {
  std::string text = fmt::format("{}, {}, {}", counted(totals.arrays, "array"),
                                 counted(totals.elements, "element"), size_text(totals.bytes));
  if (!totals.stored_text().empty()) text += ", stored in " + totals.stored_text();
  print_line();
  print_wrapped(text, Style::bold);
}

/// Hands `use` what `text` names and the flags select, or prints why not. Returns the exit status.
template <class Use>
int with_listing(const std::string& text, const Arguments& arguments, const Options& options,
                 Use use) {
  try {
    const Input input = open_operand(text, arguments, options, /*list_only=*/true);
    const Contents contents = selection_of(arguments).of(input, list_contents(input));
    check_dtype_applied(input, contents.arrays, arguments);
    input.versions->check();
    use(input, contents);
    return exit_success;
  } catch (const Error& error) {
    print_error(spelled(error.message()));
    return exit_error;
  }
}

int info_as_json(const Arguments& arguments, const Options& options) {
  return run_each(arguments.operands.size(), [&](std::size_t number) {
    const int status =
        with_listing(arguments.operands[number], arguments, options, print_listing_as_json);
    flush_output();
    return status;
  });
}

int info(const Arguments& arguments, const Options& options) {
  if (arguments.has(flags::json)) return info_as_json(arguments, options);
  Table table = make_table();
  Totals totals;
  const auto add = [&](const Input& input, const Contents& contents) {
    const std::string top = input.name.value_or("");
    const std::string title = fmt::format("{} ({})", label_of(input.path, top), input.format->name);
    add_rows(table, tree_of(contents, top), {.cells = {title}, .style = Style::bold}, "");
    for (const ArrayInfo& array : contents.arrays) totals.add(array);
  };
  int status = exit_success;
  for (const std::string& text : arguments.operands) {
    status = std::max(status, with_listing(text, arguments, options, add));
  }
  table.print();
  if (!table.empty() && totals.arrays != 1) print_totals(totals);
  return status;
}

}  // namespace

const Command info_command{
    .name = "info",
    .usage = "INPUT...",
    .least_operands = 1,
    .most_operands = Command::any_number,
    .summary = "List what files hold, from their metadata alone.",
    .detail =
        "PATH:NAME lists one array or group. The stored size is shown where it is not the "
        "array's own, and the layout where it is not C order. Long attributes are cut short, "
        "except in JSON. An input that fails does not keep the others from being listed.",
    .flags = with_input_flags({&flags::json, &flags::include, &flags::exclude}),
    .examples = {"nxa info run.h5", "nxa info run.h5 --include 'grid/*'", "nxa info --json *.npy"},
    .run = info,
};

}  // namespace nxa::app
