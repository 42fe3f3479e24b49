#include "nxa/io.hpp"

#include "base/names.hpp"
#include "formats/files/formats.hpp"
#include "formats/files/variables.hpp"

namespace nxa {

Group open(const std::string& input, const LoadOptions& how, const Options& options) {
  const auto file = std::make_shared<const OpenInput>(input, how, options);
  return group_of(file, file->list());
}

Variable open_variable(const std::string& input, const LoadOptions& how, const Options& options) {
  const auto file = std::make_shared<const OpenInput>(input, how, options);
  return as_asked(variable_in(file, open_data_array(file)), how);
}

Value open_value(const std::string& input, const LoadOptions& how, const Options& options) {
  const auto file = std::make_shared<const OpenInput>(input, how, options);
  std::variant<OpenArray, Group> found = array_or_group(file);
  if (const auto* array = std::get_if<OpenArray>(&found))
    return as_asked(variable_in(file, *array), how);
  return std::get<Group>(std::move(found));
}

Expr load_lazy(const std::string& input, const LoadOptions& how, const Options& options) {
  return open_variable(input, how, options);
}

Array load(const std::string& input, const LoadOptions& how, const Options& options) {
  return evaluate(load_lazy(input, how, options), options);
}

void for_each_variable(const std::string& input, const std::function<void(const Group&)>& check,
                       const VisitVariable& visit, const LoadOptions& how, const Options& options) {
  const auto file = std::make_shared<const OpenInput>(input, how, options);
  if (file->is_stream()) {
    const Group top{.name = file->top(), .input = file};
    check(group_of(file, file->walk([&](const OpenArray& array) {
      visit(top, name_below(array.info.name, top.name), values_in(file, array));
    })));
  } else {
    const Group group = group_of(file, file->list());
    check(group);
    for (const auto& [name, variable] : group.variables) visit(group, name, variable);
  }
  file->finish();
}

void save(const std::string& output, const Group& group, const SaveOptions& how,
          const Options& options) {
  Output(output, how).save(group, options);
}

void save(const std::string& output, const Variable& variable, const SaveOptions& how,
          const Options& options) {
  Output(output, how).save(variable, options);
}

void save(const std::string& output, const Expr& expr, const SaveOptions& how,
          const Options& options) {
  Variable variable(expr);
  variable.set_name("");
  save(output, variable, how, options);
}

std::vector<FileFormat> file_formats() {
  std::vector<FileFormat> formats;
  for (const Format* format : all_formats()) formats.push_back({format->name, format->suffixes});
  return formats;
}

std::string_view format_by_suffix(std::string_view path) {
  const Format* format = format_of_input_suffix(path);
  return format != nullptr ? format->name : "";
}

}  // namespace nxa
