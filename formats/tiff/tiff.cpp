#include "formats/tiff/tiff.hpp"

#include "formats/tiff/container.hpp"

namespace nxa {

const Format tiff_format{
    .name = "tiff",
    .suffixes = {".tif", ".tiff"},
    .has_attributes = true,
    .has_chunks = true,
    .codecs = {Compression::Codec::gzip, Compression::Codec::zstd},
    .probe = [](InputFile& file) { return tiff::is_signature(file.peek(0, 4)); },
    .open = tiff::open_reader,
    .create = tiff::create_writer,
    .sink_traits = tiff::sink_traits,
    .twin = tiff::make_twin,
};

}  // namespace nxa
