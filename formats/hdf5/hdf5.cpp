#include "formats/hdf5/hdf5.hpp"

#include "formats/storage/input_file.hpp"

namespace nxa {
namespace {

constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";

// A stream keeps in memory all that is probed. Past this, --from names the format.
constexpr std::int64_t largest_user_block_of_stream = 64 << 10;

/// The signature follows a user block of 0, 512, 1024, 2048, ... bytes.
bool has_signature(InputFile& file) {
  const std::int64_t last = file.is_stream() ? largest_user_block_of_stream : file.size();
  for (std::int64_t offset = 0; offset <= last; offset = offset == 0 ? 512 : 2 * offset) {
    if (file.peek(offset, std::ssize(signature)) == signature) return true;
  }
  return false;
}

}  // namespace

const Format hdf5_format{
    .name = "hdf5",
    .suffixes = {".h5", ".hdf5", ".hdf", ".he5", ".nxs", ".h5ad", ".loom", ".nc", ".nc4", ".mat"},
    .has_names = true,
    .has_attributes = true,
    .has_chunks = true,
    .has_text = true,
    .adds_in_place = true,
    .adopts = true,
    .codecs = {Compression::Codec::gzip, Compression::Codec::zstd},
    .probe = has_signature,
    .open = hdf5::open_reader,
    .create = hdf5::create_writer,
    .sink_traits = hdf5::sink_traits,
    .twin = hdf5::make_twin,
    .is_netcdf = hdf5::has_netcdf_suffix,
};

}  // namespace nxa
