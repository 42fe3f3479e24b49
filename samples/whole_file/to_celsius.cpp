// Copies a NetCDF file to a Zarr store, with its temperature in degrees Celsius.
#include <iostream>
#include <nxa/nxa.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) throw nxa::Error("usage: to_celsius INPUT.nc OUTPUT.zarr");
  nxa::Group weather = nxa::open(argv[1]);

  nxa::Variable& temperature = weather.variables.at("t2m");
  temperature = temperature - 273.15;  // Nothing is read yet.
  temperature.set_attribute("units", "degC");
  temperature.set_encoding({.compression = "zstd:3"});
  nxa::set_attribute(weather.attributes, {"history", "t2m converted to degC"});

  nxa::save(argv[2], weather);  // Every variable, with its axes and attributes.
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
