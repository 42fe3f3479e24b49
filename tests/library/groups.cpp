// Changes weather.nc through the public headers, for test_groups.py to read with other libraries.
#include <cassert>
#include <nxa/nxa.hpp>

namespace {

using Names = std::vector<std::string>;

void check_labels(const nxa::Variable& t2m) {
  assert(t2m.values().axis_names() == (Names{"time", "lat"}));
  const nxa::Expr part = nxa::subscript(t2m, {1, nxa::Range{.step = -2}});
  assert(part.axis_names() == Names{"lat"});
  const auto coordinates = part.coordinates();
  assert(nxa::to_vector<double>(nxa::evaluate(coordinates.at("lat"))) == (std::vector{30.0, 10.0}));
  assert(coordinates.at("time").rank() == 0);
  assert(!nxa::mean(t2m, {.axes = nxa::Dims{1}}).coordinates().contains("lat"));
}

void check_remedy(const nxa::Group& weather) {
  try {
    nxa::save("weather.nc", weather);
    assert(false);
  } catch (const nxa::Error& error) {
    assert(error.message().settings() == std::vector{nxa::Setting::overwrite});
    assert(std::string(error.what()).find("`overwrite`") != std::string::npos);
  }
}

}  // namespace

int main() try {
  nxa::Group weather = nxa::open("weather.nc");
  check_labels(weather.variables.at("t2m"));
  check_remedy(weather);

  weather.variables.emplace("extra/wind", weather.variables.at("u10") * 2);
  weather.variables.emplace("gust", weather.variables.at("u10") + 1);
  weather.variables.at("u10").set_encoding({.chunks = nxa::Dims{1, 3}, .compression = "gzip"});
  weather.variables.erase("unwanted");
  weather.subgroups["extra"] = {{"note", "new"}};
  nxa::remove_attribute(weather.attributes, "title");
  nxa::save("changed.nc", weather);

  nxa::Group fresh{.attributes = {{"title", "fresh"}}};
  fresh.variables.emplace("ramp", nxa::arange(0, 3));
  nxa::save("fresh.h5", fresh);
} catch (const std::exception&) {
  return 1;
}
