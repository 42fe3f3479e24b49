// Saves a table, a model and Zarr stores through the public headers, for test_groups.py.
#include <cassert>
#include <nxa/nxa.hpp>

namespace {

void save_table() {
  nxa::Group weather = nxa::open("weather.nc");
  const nxa::Expr wind = weather.variables.at("u10");
  weather.variables.erase("unwanted");
  weather.variables.emplace("first", nxa::subscript(wind, {0}));
  weather.variables.emplace("turned", nxa::transpose(wind));
  nxa::save("table.csv", weather, {.table = true});

  weather.variables.emplace("flipped", nxa::flip(wind, {1}));
  try {
    nxa::save("wrong.csv", weather, {.table = true});
    assert(false);
  } catch (const nxa::Error& error) {
    assert(std::string(error.what()).find("lat") != std::string::npos);
  }
}

void save_quantised_model() {
  nxa::Group model = nxa::open("model");
  const nxa::Expr weights = model.variables.at("b");
  const nxa::Expr scale = nxa::max(weights) / 448;
  model.variables.at("b") = nxa::cast(weights / scale, nxa::Dtype::float8_e4m3fn);
  model.variables.emplace("b_scale", scale);
  nxa::save("quantised", nxa::renamed(model, {{"^", "layer."}}));
}

/// Each save reads the compressed file again from its start.
void save_stores() {
  const nxa::Expr ramp = nxa::load_lazy("ramp.npy.gz");
  nxa::save("shards.zarr", ramp, {.chunks = nxa::Dims{10}, .shards = nxa::Dims{500}});
  nxa::save("version2.zarr", ramp, {.zarr_format = 2});

  nxa::Variable sharded = nxa::open_variable("shards.zarr");
  nxa::Encoding encoding = sharded.encoding();
  assert(encoding.shards == nxa::Dims{500});
  encoding.shards = nxa::Dims{250};
  encoding.compression = "gzip";
  sharded.set_encoding(encoding);
  nxa::save("smaller.zarr", sharded);
}

}  // namespace

int main() try {
  save_table();
  save_quantised_model();
  save_stores();
} catch (const std::exception&) {
  return 1;
}
