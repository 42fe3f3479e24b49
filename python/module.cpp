// The native half of the Python module; nxa/_nxa.pyi has its interface. It sees only the public
// library.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <limits>

#include "nxa/nxa.hpp"
#include "python/values.hpp"
#include "python/watched.hpp"

namespace nxa::python {
namespace {

namespace nb = nanobind;

/// A variable or a group, and the foreign memory that it reads.
struct Lazy {
  Value value;
  std::vector<Foreign> owners = {};

  [[nodiscard]] const Variable& variable() const { return std::get<Variable>(value); }
  [[nodiscard]] const Group& group() const { return std::get<Group>(value); }
};

using Members = std::map<std::string, Lazy>;

std::string bytes_of(const nb::bytes& text) { return {text.c_str(), text.size()}; }

Lazy open_input(const nb::bytes& input, const LoadOptions& how, bool as_group,
                const Limits& limits) {
  std::optional<Value> value;
  run_watched(limits, [&, path = bytes_of(input)](const Options& options) {
    value = as_group ? Value(open(path, how, options)) : open_value(path, how, options);
  });
  return {std::move(value).value()};
}

Lazy wrap(const Foreign& foreign, const std::string& dtype, bool is_masked) {
  Variable variable{Expr(array_over(foreign, dtype))};
  if (!is_masked) return {variable, {foreign}};
  const Expr nan = cast(Expr(std::numeric_limits<double>::quiet_NaN()), variable.values().dtype());
  variable.set_attribute("_FillValue", evaluate(nan));
  return {decoded({.variables = {{"", variable}}}).variables.at(""), {foreign}};
}

Lazy group_of(const Members& members) {
  Lazy all{Group()};
  for (const auto& [name, member] : members) {
    std::get<Group>(all.value).variables.emplace(name, member.variable());
    all.owners.insert(all.owners.end(), member.owners.begin(), member.owners.end());
  }
  return all;
}

Lazy apply_pipeline(const std::string& text, const std::optional<Lazy>& x, const Members& named,
                    const Choice& choice, const Limits& limits) {
  std::vector<Foreign> owners = x ? x->owners : std::vector<Foreign>();
  std::vector<std::string> names;
  std::map<std::string, Value> values;
  for (const auto& [name, each] : named) {
    names.push_back(name);
    values.emplace(name, each.value);
    owners.insert(owners.end(), each.owners.begin(), each.owners.end());
  }
  const Pipeline pipeline(text, names);
  for (const std::string& name : names) {
    if (!pipeline.uses(name))
      throw Error("'" + name + "' is no option, and the pipeline does not use it");
  }
  std::optional<Value> result;
  run_watched(limits, [&](const Options& options) {
    result = pipeline.apply_to(x ? std::optional(x->value) : std::nullopt, values, options, choice);
  });
  return {std::move(result).value(), std::move(owners)};
}

nb::list evaluate_each(const std::vector<Lazy>& variables, const Limits& limits) {
  std::vector<Expr> values;
  values.reserve(variables.size());
  for (const Lazy& each : variables) values.push_back(each.variable());
  std::vector<Array> arrays;
  run_watched(limits, [&](const Options& options) { arrays = evaluate_all(values, options); });
  nb::list all;
  for (const Array& array : arrays) all.append(parts_of(array));
  return all;
}

template <class Texts>
nb::list list_of(const Texts& texts) {
  nb::list all;
  for (const std::string& text : texts) all.append(text_of(text));
  return all;
}

nb::list strings_in(const Lazy& text, const Limits& limits) {
  std::vector<std::string> strings;
  run_watched(limits,
              [&](const Options& options) { strings = strings_of(text.variable(), options); });
  return list_of(strings);
}

void save_to(const Output& output, const Lazy& lazy, const Limits& limits) {
  run_watched(limits, [&](const Options& options) {
    std::visit([&](const auto& value) { output.save(value, options); }, lazy.value);
  });
}

std::optional<std::vector<std::int64_t>> extents_of(const std::optional<Dims>& dims) {
  return dims ? std::optional(std::vector(dims->begin(), dims->end())) : std::nullopt;
}

void bind_lazy(nb::module_& module) {
  nb::class_<Lazy>(module, "Lazy")
      .def_prop_ro("is_group", [](const Lazy& self) { return self.value.index() == 1; })
      .def_prop_ro("attributes",
                   [](const Lazy& self) {
                     return dict_of(self.value.index() == 1 ? self.group().attributes
                                                            : self.variable().attributes());
                   })
      .def_prop_ro("dtype",
                   [](const Lazy& self) {
                     return text_of(is_text(self.variable())
                                        ? "text"
                                        : name_of(self.variable().values().dtype()));
                   })
      .def_prop_ro("shape",
                   [](const Lazy& self) { return extents_of(self.variable().values().shape()); })
      .def_prop_ro("axes",
                   [](const Lazy& self) { return list_of(self.variable().values().axis_names()); })
      .def_prop_ro("chunks",
                   [](const Lazy& self) { return extents_of(self.variable().encoding().chunks); })
      .def_prop_ro("compression",
                   [](const Lazy& self) { return self.variable().encoding().compression; })
      .def_prop_ro("format", [](const Lazy& self) { return text_of(self.group().input->format()); })
      .def_prop_ro("coordinates",
                   [](const Lazy& self) { return list_of(self.group().coordinate_names()); })
      .def_prop_ro("members",
                   [](const Lazy& self) {
                     nb::dict all;
                     for (const auto& [name, variable] : self.group().variables) {
                       all[text_of(name)] = Lazy{variable, self.owners};
                     }
                     return all;
                   })
      .def_prop_ro("unreadable", [](const Lazy& self) {
        nb::dict all;
        for (const auto& [name, object] : self.group().carried) {
          all[text_of(name)] = nb::make_tuple(text_of(object.reason.text()), object.numeric);
        }
        return all;
      });
}

Choice choice_of(std::vector<std::string> where, const std::vector<int>& kinds) {
  Choice choice{.names = {.include = std::move(where)}};
  for (const int kind : kinds) choice.kinds.push_back(Kind(kind));
  return choice;
}

Output output_at(const nb::bytes& path, std::string format, bool overwrite, std::string compression,
                 const std::optional<std::vector<std::int64_t>>& chunks,
                 std::map<std::string, std::int64_t> axis_chunks, bool allow_loss) {
  SaveOptions how{std::move(format), overwrite, std::move(compression)};
  if (chunks) how.chunks = Dims(chunks->begin(), chunks->end());
  how.axis_chunks = std::move(axis_chunks);
  how.allow_loss = allow_loss;
  return Output(bytes_of(path), how);
}

void lock_if_among(Output& output, const std::vector<nb::bytes>& inputs) {
  std::vector<std::string> paths;
  paths.reserve(inputs.size());
  for (const nb::bytes& input : inputs) paths.push_back(bytes_of(input));
  run_watched({}, [&](const Options& /*options*/) { output.lock_if_among(paths); });
}

void translate(const std::exception_ptr& failure, void* type) try {
  std::rethrow_exception(failure);
} catch (const Error& error) {
  PyErr_SetObject(static_cast<PyObject*>(type), text_of(error.what()).ptr());
}

void bind(nb::module_& module) {
  PyObject* error =
      PyErr_NewExceptionWithDoc("nxa.Error", "Any failure that nxa reports.", nullptr, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(translate, error);
  nb::set_leak_warnings(false);  // Other libraries' caches hold arrays past the interpreter's end.

  bind_lazy(module);
  nb::class_<Limits>(module, "Limits").def(nb::init<int, std::int64_t>());
  nb::class_<Choice>(module, "Choice").def(nb::new_(&choice_of));
  nb::class_<Output>(module, "Output")
      .def(nb::new_(&output_at))
      .def("lock_if_among", lock_if_among)
      .def("save", save_to);
  module.def("open", [](const nb::bytes& input, bool raw, bool allow_external, bool as_group,
                        const Limits& limits) {
    return open_input(input, {.allow_external = allow_external, .raw = raw, .reread = true},
                      as_group, limits);
  });
  module.def("wrap", wrap, nb::arg().noconvert(), nb::arg(), nb::arg());
  module.def("group_of", group_of);
  module.def("apply", apply_pipeline, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("evaluate", evaluate_each);
  module.def("strings", strings_in);
}

}  // namespace
}  // namespace nxa::python

NB_MODULE(_nxa, module) { nxa::python::bind(module); }  // NOLINT: the macro is nanobind's.
