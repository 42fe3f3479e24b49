#include "app/report/listing.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "app/report/json.hpp"
#include "app/report/words.hpp"
#include "array/axes.hpp"
#include "array/dtype.hpp"
#include "base/fail.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "kernels/number_text.hpp"
#include "nxa/ops.hpp"
#include "ops/expr.hpp"
#include "ops/label_values.hpp"
#include "ops/text.hpp"

namespace nxa::app {
namespace {

constexpr std::size_t longest_value = 200;
constexpr int deepest_branch = 32;

/// That of a member's values, in the group that `decoded` makes of its own. Nothing if it has none.
std::optional<Dtype> decoded_dtype(const Group& decoded, const std::string& name,
                                   const Variable& stored) {
  if (decoded.carried.contains(name)) return std::nullopt;
  const auto found = decoded.variables.find(name);
  return (found != decoded.variables.end() ? found->second : stored).values().dtype();
}

Json array_json(const std::string& name, const Variable& array, std::optional<Dtype> decoded,
                bool is_coordinate) {
  const Layout& layout = layout_of(array);
  const Encoding encoding = array.encoding();
  return Json::object({
      {"name", name},
      {"dtype", ops::type_name(array)},
      {"decoded_dtype",
       decoded ? Json(is_text(array) ? ops::type_name(array) : name_of(*decoded)) : Json()},
      {"shape", layout.shape()},
      {"axes", Json::names(array.values().axis_names())},
      {"coordinate", is_coordinate},
      {"strides", layout.strides()},
      {"offset", layout.offset()},
      {"chunks", encoding.chunks ? Json(*encoding.chunks) : Json()},
      {"compression", encoding.compression.empty() ? Json() : Json(encoding.compression)},
      {"stored_bytes", encoding.stored_bytes < 0 ? Json() : Json(encoding.stored_bytes)},
      {"attributes", array.attributes()},
  });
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

/// "coordinate: 60.0 to 0.0". Its ends are left out if they cannot be read, as those of a stream
/// that has gone by.
std::string coordinate_note(const Expr& labels) try {
  if (labels.size() == 0 || (labels.rank() > 1 && ops::is_characters(labels))) return "coordinate";
  std::vector<Subscript> ends;
  for (const std::int64_t extent : labels.shape()) {
    ends.emplace_back(Range{.step = std::max<std::int64_t>(extent - 1, 1)});
  }
  std::vector<std::string> texts = ops::label_texts(subscript(labels, ends));
  for (std::string& text : texts) {
    if (is_text(labels)) text = shortened(fmt::format("\"{}\"", text));
  }
  return fmt::format("coordinate: {}{}", texts[0], texts.size() > 1 ? " to " + texts.back() : "");
} catch (const Error&) {
  return "coordinate";
}

/// What goes by one name. An array or a compound may have members, as a group does.
struct Branch {
  const Attributes* group = nullptr;
  const Variable* array = nullptr;
  std::optional<Dtype> decoded;
  std::string coordinate;  ///< A note, if it is one.
  const Carried* unsupported = nullptr;
  Totals totals;  ///< Of this and all below it.
  std::map<std::string_view, Branch> children;

  /// Makes the branches on the way, and counts `array` in them.
  Branch& reach(std::string_view name, const Variable* counted_array = nullptr) {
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
           (group == nullptr || group->empty());
  }
};

Branch tree_of(const Group& group) {
  Branch root{.group = &group.attributes};
  for (const auto& [name, attributes] : group.subgroups) root.reach(name).group = &attributes;
  const Group values = decoded(group);
  for (const auto& [name, array] : group.variables) {
    Branch& branch = root.reach(name, &array);
    branch.array = &array;
    branch.decoded = decoded_dtype(values, name, array);
  }
  for (const std::string& name : group.coordinate_names()) {
    const Group& source = values.variables.contains(name) ? values : group;
    root.reach(name).coordinate = coordinate_note(source.variables.at(name));
  }
  for (const auto& [name, object] : group.carried) root.reach(name).unsupported = &object;
  return root;
}

std::string layout_text(const Layout& layout) {
  if (layout.contiguous()) return "";
  Dims backwards = all_axes(layout.rank());
  std::ranges::reverse(backwards);
  const Layout fortran(layout.shape(), dense_strides(layout.shape(), backwards));
  return layout == fortran ? "F order" : "strides " + to_string(layout.strides());
}

std::string compression_text(const Variable& array, const Totals& own) {
  const Encoding encoding = array.encoding();
  if (encoding.compression.empty() || own.stored_bytes <= 0 || is_text(array))
    return encoding.compression;
  const double ratio = static_cast<double>(own.bytes) / static_cast<double>(own.stored_bytes);
  return fmt::format("{} {:.{}f}x", encoding.compression, ratio, ratio < 100 ? 1 : 0);
}

void describe(Table::Row& row, const Variable& array, std::optional<Dtype> decoded) {
  Totals own;
  own.add(array);
  const Encoding encoding = array.encoding();
  row.cells.insert(
      row.cells.end(),
      {std::string(ops::type_name(array)), shape_text(array), size_text(own.bytes),
       own.stored_text(), layout_text(layout_of(array)),
       encoding.chunks ? to_string(*encoding.chunks) : "", compression_text(array, own)});
  if (encoding.shards) row.notes.push_back(fmt::format("in shards of {}", *encoding.shards));
  if (decoded != array.values().dtype()) {
    row.notes.push_back(decoded ? fmt::format("decodes to {}", *decoded) : "cannot be decoded");
  }
  add_notes(row, array.attributes());
}

/// `stem` is the lines that pass the branch on their way to later ones.
void add_rows(Table& table, const Branch& branch, Table::Row row, const std::string& stem,
              Spelling spelling) {
  row.margin = stem + (branch.children.empty() ? "  " : "│ ");
  if (branch.group != nullptr) add_notes(row, *branch.group);
  if (branch.unsupported != nullptr)
    row.remark = "not read: " + branch.unsupported->reason.text(spelling);
  if (branch.array != nullptr) {
    if (!branch.coordinate.empty()) row.notes.push_back(branch.coordinate);
    describe(row, *branch.array, branch.decoded);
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
             stem + (last ? "   " : "│  "), spelling);
  }
}

void print_totals(const Totals& totals) {
  std::string text = fmt::format("{}, {}, {}", counted(totals.arrays, "array"),
                                 counted(totals.elements, "element"), size_text(totals.bytes));
  if (!totals.stored_text().empty()) text += ", stored in " + totals.stored_text();
  print_line();
  print_wrapped(text, Style::bold);
}

}  // namespace

void Totals::add(const Variable& array) {
  const auto grow = [](std::int64_t& sum, std::int64_t more) {
    sum += std::min(more, std::numeric_limits<std::int64_t>::max() - sum);
  };
  const Expr& values = array.values();
  ++arrays;
  grow(elements, values.size());
  const std::int64_t stored = array.encoding().stored_bytes;
  // Only reading them would tell what strings take.
  grow(bytes, is_text(values) ? std::max<std::int64_t>(stored, 0)
                              : packed_bytes(values.dtype(), values.size()));
  if (stored < 0) stored_bytes = -1;
  if (stored_bytes >= 0) grow(stored_bytes, stored);
}

std::string Totals::stored_text() const {
  return stored_bytes == bytes || stored_bytes < 0 ? "" : size_text(stored_bytes);
}

Listing::Listing(Spelling spelling)
    : spelling_(spelling),
      table_({{.title = "name", .style = Style::cyan},
              {"dtype"},
              {"shape"},
              {"size", Table::Align::right},
              {"stored", Table::Align::right},
              {"layout"},
              {"chunks"},
              {"codec"}}) {}

void Listing::add(const Group& group) {
  const std::string title =
      fmt::format("{} ({})", label_of(group.input->path(), group.name), group.input->format());
  add_rows(table_, tree_of(group), {.cells = {title}, .style = Style::bold}, "", spelling_);
  for (const auto& [name, array] : group.variables) totals_.add(array);
}

void Listing::print() const {
  table_.print();
  if (!table_.empty() && totals_.arrays != 1) print_totals(totals_);
}

void print_listing_as_json(const Group& group, Spelling spelling) {
  // An array at a time, as all their attributes may not fit in memory.
  print(fmt::format(R"({{"path": {}, "format": {}, "attributes": {}, "arrays": [)",
                    Json(group.input->path()).text(), Json(group.input->format()).text(),
                    Json(group.attributes).text()));
  const Group values = decoded(group);
  const std::set<std::string> coordinates = group.coordinate_names();
  std::string_view separator;
  for (const auto& [name, array] : group.variables) {
    print(std::exchange(separator, ", "));
    print(array_json(group.full_name(name), array, decoded_dtype(values, name, array),
                     coordinates.contains(name))
              .text());
  }
  std::vector<Json> unsupported;
  unsupported.reserve(group.carried.size());
  for (const auto& [name, object] : group.carried) {
    unsupported.push_back(
        Json::object({{"name", group.full_name(name)}, {"reason", object.reason.text(spelling)}}));
  }
  print_line(fmt::format(R"(], "unsupported": {}}})", Json::list(unsupported).text()));
}

}  // namespace nxa::app
