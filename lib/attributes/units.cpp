#include "attributes/units.hpp"

#include <string>

namespace nxa {

std::optional<std::string_view> common_unit(std::string_view units) {
  constexpr std::string_view spellings[] = {
      "|degrees_east|degree_east|degrees_E|degree_E|degreesE|degreeE|",
      "|degrees_north|degree_north|degrees_N|degree_N|degreesN|degreeN|",
      "|rad|radian|radians|",
      "|m|meter|meters|metre|metres|",
      "|km|kilometer|kilometers|kilometre|kilometres|",
      "|cm|centimeter|centimeters|centimetre|centimetres|",
      "|mm|millimeter|millimeters|millimetre|millimetres|",
      "|ft|foot|feet|",
      "|Pa|pascal|pascals|",
      "|hPa|mbar|mb|millibar|millibars|",
      "|K|kelvin|Kelvin|degK|",
      "|degC|deg_C|celsius|Celsius|degree_Celsius|degrees_Celsius|degree_C|degrees_C|",
      "|m s-1|m/s|m s**-1|m s^-1|",
      "|s|sec|second|seconds|",
      "|min|minute|minutes|",
      "|h|hr|hour|hours|",
      "|d|day|days|",
  };
  if (units.find('|') != units.npos) return std::nullopt;
  const std::string word = '|' + std::string(units) + '|';
  for (const std::string_view all : spellings) {
    if (all.find(word) != all.npos) return all.substr(1, all.find('|', 1) - 1);
  }
  return std::nullopt;
}

}  // namespace nxa
