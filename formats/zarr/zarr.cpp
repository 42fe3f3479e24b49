#include "formats/zarr/zarr.hpp"

#include "base/names.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/zarr/keys.hpp"

namespace nxa {
namespace {

bool probe(InputFile& file) {
  if (!file.is_folder()) return zarr::is_metadata_file(last_part(file.path().native()));
  // Some writers leave out the metadata of a root group.
  return zarr::has_metadata(*file.store(/*allow_external=*/false)) ||
         zarr_format.has_suffix(file.path().native());
}

}  // namespace

const Format zarr_format{
    .name = "zarr",
    .suffixes = {".zarr"},
    .has_names = true,
    .has_bare_arrays = true,
    .has_attributes = true,
    .has_chunks = true,
    .has_text = true,
    .is_folder = true,
    .codecs = {Compression::Codec::gzip, Compression::Codec::zstd},
    .probe = probe,
    .open = zarr::open_reader,
    .create = zarr::create_writer,
    .sink_traits = zarr::sink_traits,
};

}  // namespace nxa
