// libtiff, which decodes LZW, PackBits, JPEG, CCITT, LZMA, WebP and LERC. It is loaded on first
// use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>

#include "formats/tiff/page.hpp"

struct tiff;  // NOLINT(readability-identifier-naming): libtiff's handle.

namespace nxa::tiff {

/// A handle on one file, for one thread at a time. It reads through the InputFile, which must
/// outlive it. Its errors do not name the file.
class Decoder {
 public:
  explicit Decoder(InputFile& file);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder();

  /// Fills `to` with the little-endian samples of the piece `number`, whose bytes are `stored`.
  /// All pages that it is given have one form.
  void decode(const Page& page, std::int64_t number, std::span<std::byte> stored,
              std::span<std::byte> to);

 private:
  friend struct Callbacks;

  void turn_to(const Page& page);
  void check(bool succeeded);

  InputFile& file_;
  std::int64_t position_ = 0;
  std::string complaint_;
  std::exception_ptr failure_;
  ::tiff* handle_ = nullptr;
  const Page* page_ = nullptr;
};

}  // namespace nxa::tiff
