#include "formats/tiff/library.hpp"

#include <tiffio.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/fail.hpp"
#include "base/shared_library.hpp"
#include "base/text.hpp"

namespace nxa::tiff {
namespace {

// NOLINTBEGIN(readability-identifier-naming)
struct Libtiff {
  SharedLibrary library{"libtiff.so.6"};
  NXA_LOADED_FUNCTION(TIFFOpenOptionsAlloc, decltype(::TIFFOpenOptionsAlloc))
  NXA_LOADED_FUNCTION(TIFFOpenOptionsFree, decltype(::TIFFOpenOptionsFree))
  NXA_LOADED_FUNCTION(TIFFOpenOptionsSetErrorHandlerExtR,
                      decltype(::TIFFOpenOptionsSetErrorHandlerExtR))
  NXA_LOADED_FUNCTION(TIFFOpenOptionsSetWarningHandlerExtR,
                      decltype(::TIFFOpenOptionsSetWarningHandlerExtR))
  NXA_LOADED_FUNCTION(TIFFClientOpenExt, decltype(::TIFFClientOpenExt))
  NXA_LOADED_FUNCTION(TIFFClose, decltype(::TIFFClose))
  NXA_LOADED_FUNCTION(TIFFCurrentDirOffset, decltype(::TIFFCurrentDirOffset))
  NXA_LOADED_FUNCTION(TIFFSetSubDirectory, decltype(::TIFFSetSubDirectory))
  NXA_LOADED_FUNCTION(TIFFSetField, decltype(::TIFFSetField))
  NXA_LOADED_FUNCTION(TIFFIsTiled, decltype(::TIFFIsTiled))
  NXA_LOADED_FUNCTION(TIFFTileSize, decltype(::TIFFTileSize))
  NXA_LOADED_FUNCTION(TIFFStripSize, decltype(::TIFFStripSize))
  NXA_LOADED_FUNCTION(TIFFReadFromUserBuffer, decltype(::TIFFReadFromUserBuffer))
};
// NOLINTEND(readability-identifier-naming)

const Libtiff& libtiff() try {
  static const Libtiff loaded;
  return loaded;
} catch (const Error& error) {
  fail("its compression needs libtiff 4.5 or later, as in the package libtiff6 ({})", error.what());
}

}  // namespace

struct Callbacks {
  static Decoder& decoder_of(void* data) { return *static_cast<Decoder*>(data); }

  static tmsize_t read(thandle_t data, void* to, tmsize_t size) {
    Decoder& decoder = decoder_of(data);
    size = std::clamp<tmsize_t>(decoder.file_.size() - decoder.position_, 0, size);
    try {
      if (size > 0)
        decoder.file_.read(decoder.position_, {static_cast<std::byte*>(to), 0UL + size});
    } catch (...) {
      decoder.failure_ = std::current_exception();
      return -1;
    }
    decoder.position_ += size;
    return size;
  }

  static toff_t seek(thandle_t data, toff_t offset, int whence) {
    Decoder& decoder = decoder_of(data);
    if (whence != SEEK_SET) offset += whence == SEEK_CUR ? decoder.position_ : decoder.file_.size();
    decoder.position_ = std::int64_t(std::min(offset, size(data)));
    return offset;
  }

  static toff_t size(thandle_t data) { return decoder_of(data).file_.size(); }
  static tmsize_t write(thandle_t /*data*/, void* /*from*/, tmsize_t /*size*/) { return -1; }
  static int close(thandle_t /*data*/) { return 0; }

  /// Of some damage the codecs only warn, and make up the pixels.
  template <bool is_warning>
  static int complain(TIFF* /*handle*/, void* data, const char* /*module*/, const char* format,
                      va_list arguments) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    const std::string_view message = text.data();
    const auto has = [&](std::string_view word) { return message.find(word) != message.npos; };
    const bool is_grave = !is_warning || has("Corrupt") || has("Premature") ||
                          has("length mismatch") || has("Improper JPEG strip");
    std::string& complaint = decoder_of(data).complaint_;
    if (is_grave && complaint.empty()) complaint = message;
    return 1;
  }
};

Decoder::Decoder(InputFile& file) : file_(file) {
  const Libtiff& api = libtiff();
  TIFFOpenOptions* options = api.TIFFOpenOptionsAlloc();
  if (options == nullptr) fail("out of memory");
  api.TIFFOpenOptionsSetErrorHandlerExtR(options, Callbacks::complain<false>, this);
  api.TIFFOpenOptionsSetWarningHandlerExtR(options, Callbacks::complain<true>, this);
  // No mapping, no cutting of strips, and no table of pieces until it is needed.
  handle_ = api.TIFFClientOpenExt("TIFF", "rmcO", this, Callbacks::read, Callbacks::write,
                                  Callbacks::seek, Callbacks::close, Callbacks::size, nullptr,
                                  nullptr, options);
  api.TIFFOpenOptionsFree(options);
  if (handle_ == nullptr) check(false);
}

Decoder::~Decoder() { libtiff().TIFFClose(handle_); }

void Decoder::decode(const Page& page, std::int64_t number, std::span<std::byte> stored,
                     std::span<std::byte> to) {
  // Other codecs have no tables in the directory, so that of any like page serves.
  const Form& form = *page.form;
  const bool has_tables = form.codec != Codec::lzw && form.codec != Codec::packbits;
  if (page_ == nullptr || (has_tables && page_ != &page)) turn_to(page);
  // libtiff knows no strips of a volume, and only the row matters to it.
  if (!form.is_tiled) number %= form.pieces_along(row_axis);
  complaint_.clear();
  const int result = libtiff().TIFFReadFromUserBuffer(
      handle_, std::uint32_t(number), stored.data(), std::ssize(stored), to.data(), std::ssize(to));
  check(result == 1 && complaint_.empty());
}

void Decoder::turn_to(const Page& page) {
  const Libtiff& api = libtiff();
  const Form& form = *page.form;
  complaint_.clear();
  if (api.TIFFCurrentDirOffset(handle_) != toff_t(page.directory)) {
    check(api.TIFFSetSubDirectory(handle_, page.directory) == 1);
  }
  if (form.codec == Codec::jpeg && form.photometric == Photometric::ycbcr) {
    check(api.TIFFSetField(handle_, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB) == 1);
  }
  const bool is_tiled = api.TIFFIsTiled(handle_) != 0;
  const tmsize_t bytes = is_tiled ? api.TIFFTileSize(handle_) : api.TIFFStripSize(handle_);
  // Some versions leave a tile's depth out.
  const std::int64_t expected = form.piece_bytes(0);
  if (is_tiled != form.is_tiled ||
      (bytes != expected && bytes != expected / form.piece[depth_axis])) {
    fail_damaged("libtiff takes it for {} bytes, not {}", bytes, expected);
  }
  page_ = &page;
}

void Decoder::check(bool succeeded) {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (!succeeded) fail_damaged("{}", complaint_.empty() ? "it does not decode" : complaint_);
}

}  // namespace nxa::tiff
