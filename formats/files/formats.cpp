#include "formats/files/formats.hpp"

#include <fmt/ranges.h>

#include <array>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/codecs/compressed_file.hpp"
#include "formats/csv/csv.hpp"
#include "formats/gguf/gguf.hpp"
#include "formats/hdf5/hdf5.hpp"
#include "formats/json/json.hpp"
#include "formats/mat/mat.hpp"
#include "formats/native/native.hpp"
#include "formats/netcdf3/netcdf3.hpp"
#include "formats/npy/npy.hpp"
#include "formats/npz/npz.hpp"
#include "formats/raw/raw.hpp"
#include "formats/safetensors/safetensors.hpp"
#include "formats/tiff/tiff.hpp"
#include "formats/torch/torch.hpp"
#include "formats/zarr/zarr.hpp"

namespace nxa {

std::span<const Format* const> all_formats() {
  static constexpr std::array formats{
      &native_format, &npy_format,     &gguf_format, &torch_format,       &npz_format,
      &hdf5_format,   &netcdf3_format, &zarr_format, &safetensors_format, &tiff_format,
      &mat_format,    &raw_format,     &csv_format,  &json_format,
  };
  return formats;
}

const Format& format_named(std::string_view name) {
  for (const Format* format : all_formats()) {
    if (format->name == lower_case(name)) return *format;
  }
  std::vector<std::string_view> names;
  for (const Format* format : all_formats()) names.push_back(format->name);
  fail("unknown format '{}' (there are {}){}", name, fmt::join(names, ", "),
       suggestion(name, names));
}

const Format* format_of_suffix(std::string_view path) {
  const Format* found = nullptr;
  for (const Format* format : all_formats()) {
    if (format->has_suffix(path) && (found == nullptr || found->create == nullptr)) found = format;
  }
  return found;
}

const Format* format_of_input_suffix(std::string_view path) {
  return format_of_suffix(without_compression_suffix(path));
}

}  // namespace nxa
