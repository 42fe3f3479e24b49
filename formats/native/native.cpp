#include "formats/native/native.hpp"

#include "formats/native/record.hpp"

namespace nxa {
namespace {

/// Half of it will do, so that a stream that is cut off there is called that.
bool has_signature(InputFile& file) {
  const std::string start = file.peek(0, std::ssize(native::magic));
  return start.size() >= native::magic.size() / 2 && native::magic.starts_with(start);
}

}  // namespace

const Format native_format{
    .name = "nxa",
    .suffixes = {".nxa"},
    .has_names = true,
    .has_attributes = true,
    .has_chunks = true,
    .has_text = true,
    .has_layouts = true,
    .codecs = {Compression::Codec::zstd},
    .probe = has_signature,
    .open = native::open_reader,
    .create = native::create_writer,
    .sink_traits = native::sink_traits,
    .twin = native::make_twin,
};

}  // namespace nxa
