#include "formats/codecs/quick_deflate.hpp"

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <memory>

#include "array/memory.hpp"
#include "base/shared_library.hpp"
#include "nxa/error.hpp"

namespace nxa {
namespace {

struct Isal {
  SharedLibrary library{"libisal.so.2"};
  NXA_LOADED_FUNCTION(isal_deflate_stateless_init, decltype(::isal_deflate_stateless_init))
  NXA_LOADED_FUNCTION(isal_deflate_stateless, decltype(::isal_deflate_stateless))
};

std::optional<Isal> load_isal() try { return Isal(); } catch (const Error&) {
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> quick_deflate(std::span<const std::byte> from, std::span<std::byte> to,
                                         DeflateFrame frame) {
  static const std::optional<Isal> isal = load_isal();
  if (!isal || to.size() > UINT32_MAX) return std::nullopt;
  thread_local const auto stream = std::make_unique<isal_zstream>();
  thread_local Scratch tables;
  isal->isal_deflate_stateless_init(stream.get());
  stream->level = 2;
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream->level_buf = reinterpret_cast<std::uint8_t*>(tables.take(stream->level_buf_size));
  stream->gzip_flag = frame == DeflateFrame::zlib ? IGZIP_ZLIB : IGZIP_GZIP;
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(from.data()));
  stream->avail_in = from.size();
  stream->next_out = reinterpret_cast<std::uint8_t*>(to.data());
  stream->avail_out = to.size();
  if (isal->isal_deflate_stateless(stream.get()) != COMP_OK) return std::nullopt;
  return stream->total_out;
}

}  // namespace nxa
