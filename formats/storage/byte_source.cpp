#include "formats/storage/byte_source.hpp"

#include <algorithm>
#include <vector>

namespace nxa {
namespace {

struct SpooledBytes final : ByteSource {
  [[nodiscard]] bool is_stream() const override { return false; }
  [[nodiscard]] ReadPrice price() const override { return {}; }
  void read(std::int64_t offset, std::span<std::byte> to) override { file.read_at(offset, to); }
  void reach(std::int64_t /*offset*/) override {}
  void read_to_end() override {}

  File file = File::temporary();
};

}  // namespace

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

std::shared_ptr<ByteSource> spooled(ByteSource& stream, std::int64_t bytes) {
  auto copy = std::make_shared<SpooledBytes>();
  copy_bytes(stream, 0, copy->file, 0, bytes);
  stream.read_to_end();
  return copy;
}

}  // namespace nxa
