#include "formats/zarr/zarr.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "formats/storage/input_file.hpp"
#include "formats/zarr/keys.hpp"
#include "formats/zip/records.hpp"

namespace nxa {
namespace {

bool holds_store(InputFile& archive) {
  archive.spool();
  return std::ranges::any_of(zip::read_directory(archive), [](const zip::Entry& entry) {
    const std::string_view name = entry.name;
    return zarr::is_metadata_file(name.substr(name.find_last_of("/\\") + 1));
  });
}

bool probe(InputFile& file) {
  if (zip::is_archive(file)) return holds_store(file);
  if (!file.is_folder()) return zarr::is_metadata_file(last_part(file.path().native()));
  // Some writers leave out the metadata of a root group.
  return zarr::has_metadata(*file.store(/*allow_external=*/false)) ||
         zarr_format.has_suffix(file.path().native());
}

}  // namespace

const Format zarr_format{
    .name = "zarr",
    .suffixes = {".zarr", ".zip"},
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
    .twin = zarr::make_twin,
};

}  // namespace nxa
