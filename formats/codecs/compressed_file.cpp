#include "formats/codecs/compressed_file.hpp"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <climits>
#include <string>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace nxa {
namespace {

bool starts_gzip(std::string_view head) {
  // A safetensors header of 559,903 bytes starts alike, and has its brace where gzip has none.
  return head.starts_with("\x1f\x8b\x08") && (head.size() <= 8 || head[8] != '{');
}

bool starts_zstd(std::string_view head) {
  const bool is_skippable = head.size() >= 4 && (head[0] & 0xf0) == 0x50 &&
                            head.substr(1).starts_with("\x2a\x4d\x18");  // As pzstd's first frame.
  return is_skippable || head.starts_with("\x28\xb5\x2f\xfd");
}

/// Feeds a file to a decompressor.
class Decompressing : public ByteStream {
 public:
  explicit Decompressing(InputFile& file) : file_(file) {}

  [[nodiscard]] std::size_t read(std::span<std::byte> to) final {
    std::span<std::byte> room = to;
    while (!room.empty()) {
      if (pending_.empty()) take_input();
      const bool is_last = pending_.empty();
      if (is_last && is_between_members_) break;
      const std::size_t before = room.size();
      is_between_members_ = step(pending_, room, is_between_members_);
      if (is_last && !is_between_members_ && room.size() == before) {
        fail_damaged("{}: the file is cut off: its compressed data has no end", name());
      }
    }
    return to.size() - room.size();
  }

  [[nodiscard]] bool restart() final {
    if (file_.is_stream()) return false;
    taken_ = 0;
    pending_ = {};
    is_between_members_ = true;
    return true;
  }

 protected:
  [[nodiscard]] const std::string& name() const { return file_.name(); }

  /// Removes what it uses from the start of `from`, and what it fills from that of `to`. Returns
  /// whether it stops between two members, as it was if `starts_member`.
  virtual bool step(std::string_view& from, std::span<std::byte>& to, bool starts_member) = 0;

 private:
  void take_input() {
    constexpr std::int64_t piece_bytes = 128 << 10;
    input_ = file_.peek(taken_, piece_bytes);
    taken_ += std::ssize(input_);
    file_.reach(taken_);
    pending_ = input_;
  }

  InputFile& file_;
  std::int64_t taken_ = 0;
  std::string input_;
  std::string_view pending_;
  bool is_between_members_ = true;
};

class GzipFile final : public Decompressing {
 public:
  explicit GzipFile(InputFile& file) : Decompressing(file) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_wrapper) != Z_OK) fail("out of memory");
  }
  GzipFile(const GzipFile&) = delete;
  GzipFile& operator=(const GzipFile&) = delete;
  ~GzipFile() override { inflateEnd(&stream_); }

 private:
  bool step(std::string_view& from, std::span<std::byte>& to, bool starts_member) override {
    if (starts_member) {
      // Some writers fill up their last block with zeros.
      from.remove_prefix(std::min(from.find_first_not_of('\0'), from.size()));
      if (from.empty()) return true;
      inflateReset(&stream_);
    }
    const unsigned room = std::min<std::size_t>(to.size(), UINT_MAX);
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(from.data()));
    stream_.avail_in = from.size();
    stream_.next_out = reinterpret_cast<Bytef*>(to.data());
    stream_.avail_out = room;
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) fail("out of memory");
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      fail_damaged("{}: its gzip data is damaged ({})", name(),
                   stream_.msg != nullptr ? stream_.msg : zError(result));
    }
    from.remove_prefix(from.size() - stream_.avail_in);
    to = to.subspan(room - stream_.avail_out);
    return result == Z_STREAM_END;
  }

  z_stream stream_{};
};

class ZstdFile final : public Decompressing {
 public:
  explicit ZstdFile(InputFile& file) : Decompressing(file) {
    if (!state_) fail("out of memory");
    ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax, max_window_bits);
  }

 private:
  /// That of the zstd command, which covers every level and plain `--long`.
  static constexpr int max_window_bits = 27;

  bool step(std::string_view& from, std::span<std::byte>& to, bool starts_member) override {
    if (starts_member) ZSTD_DCtx_reset(state_.get(), ZSTD_reset_session_only);
    ZSTD_inBuffer input{from.data(), from.size(), 0};
    ZSTD_outBuffer output{to.data(), to.size(), 0};
    const std::size_t result = ZSTD_decompressStream(state_.get(), &output, &input);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      fail("{}: its zstd window is past the limit of {}; decompress it, or pipe it in", name(),
           size_text(1 << max_window_bits));
    }
    if (ZSTD_isError(result) != 0) {
      fail_damaged("{}: its zstd data is damaged ({})", name(), ZSTD_getErrorName(result));
    }
    from.remove_prefix(input.pos);
    to = to.subspan(output.pos);
    return result == 0;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

constexpr std::int64_t telling_bytes = 9;

}  // namespace

bool is_compressed(InputFile& file) {
  const std::string head = file.peek(0, telling_bytes);
  return starts_gzip(head) || starts_zstd(head);
}

std::shared_ptr<InputFile> decompressed(const std::shared_ptr<InputFile>& file) {
  if (starts_gzip(file->peek(0, telling_bytes))) {
    return std::make_shared<InputFile>(file, std::make_unique<GzipFile>(*file));
  }
  return std::make_shared<InputFile>(file, std::make_unique<ZstdFile>(*file));
}

std::string_view without_compression_suffix(std::string_view path) {
  const std::string lower = lower_case(path);
  for (const std::string_view suffix : {".gz", ".zst"}) {
    if (lower.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

}  // namespace nxa
