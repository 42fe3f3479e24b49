#include "formats/storage/byte_source.hpp"

#include <algorithm>
#include <vector>

namespace nxa {

void copy_bytes(ByteSource& from, std::int64_t offset, const File& to, std::int64_t to_offset,
                std::int64_t bytes) {
  constexpr std::int64_t piece_bytes = 512 << 10;
  to.reserve(to_offset + bytes);
  std::vector<std::byte> buffer(std::min(bytes, piece_bytes));
  for (std::int64_t done = 0; done < bytes; done += piece_bytes) {
    const auto piece = std::span(buffer).first(std::min(bytes - done, piece_bytes));
    from.read(offset + done, piece);
    to.write_at(to_offset + done, piece);
  }
}

}  // namespace nxa
