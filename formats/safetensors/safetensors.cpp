#include "formats/safetensors/safetensors.hpp"

#include "formats/safetensors/checkpoint.hpp"
#include "formats/safetensors/header.hpp"
#include "formats/safetensors/model_folder.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

bool probe(InputFile& file) {
  if (file.is_folder())
    return !safetensors::find_weights(*file.store(/*allow_external=*/false)).empty();
  return safetensors::has_header(file) || safetensors::is_index(file);
}

}  // namespace

const Format safetensors_format{
    .name = "safetensors",
    .suffixes = {safetensors::file_suffix},
    .has_names = true,
    .has_shards = true,
    .probe = probe,
    .open = safetensors::open_reader,
    .create = safetensors::create_writer,
    .sink_traits = [](const ArraySpec&) { return SinkTraits{}; },
};

}  // namespace nxa
