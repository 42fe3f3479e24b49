// The framing of an nxa file: a header, and then records. nxa(5) specifies it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "formats/codecs/chunk_bytes.hpp"
#include "formats/native/checksum.hpp"
#include "formats/native/tag.hpp"
#include "formats/storage/input_file.hpp"

namespace nxa::native {

inline constexpr std::string_view magic = "\x89NXA\r\n\x1a\n";
inline constexpr std::uint32_t format_version = 1;

/// The limit on a body that is read whole, which all but plain data are, and on a decoded chunk.
inline constexpr std::int64_t max_body_bytes = 1 << 30;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

/// What a reader of a stream wants to know before the records come.
enum Hint : std::uint32_t {
  holds_one_array = 1,
  replaces_nothing = 2,
  leads_with_coordinates = 4,  ///< They say so, and one data array comes last.
  has_companions = 8,          ///< Some arrays label or scale others.
};

/// What a reader must know. A file has only those that it uses.
enum Feature : std::uint8_t { holds_text = 1 };

/// As it lies in the file.
struct FileHeader {
  std::array<char, 8> signature{};
  std::uint32_t version = format_version;
  std::uint32_t hints = 0;
  std::uint64_t features_to_read = 0;
  std::uint64_t features_to_add = 0;
  std::int64_t length = 0;  ///< Where the last commit ended; 0 if it was written as a stream.
  std::array<std::uint64_t, 2> reserved{};
  std::uint64_t checksum = 0;
};

inline constexpr std::int64_t header_bytes = 64;
static_assert(sizeof(FileHeader) == header_bytes);

/// Consumes nothing. Throws Damage, also for a file shorter than its length, or Error for a version
/// or a feature that is too new.
[[nodiscard]] FileHeader read_header(InputFile& file);

/// With its signature and checksum filled in.
[[nodiscard]] std::string encode(FileHeader header);

/// How a chunk's bytes were rearranged before they were compressed.
struct Filter {
  std::uint32_t word_bytes = 0;  ///< 0 for a chunk that is stored plain.
  std::array<std::uint32_t, 3> lags{};
};

/// The start of a record, as it lies in the file.
struct Head {
  Tag tag{};
  std::uint32_t reserved = 0;
  std::int64_t size = 0;    ///< Of the body.
  std::int64_t number = 0;  ///< What it means depends on the tag.
  Filter filter;
  std::uint64_t body_checksum = 0;
  std::uint64_t checksum = 0;
};

inline constexpr std::int64_t head_bytes = 56;
static_assert(sizeof(Head) == head_bytes);

[[nodiscard]] Head head_for(Tag tag, Bytes body, std::int64_t number = 0);

struct Record : Head {
  std::int64_t offset = 0;

  [[nodiscard]] std::int64_t body() const { return offset + head_bytes; }
  [[nodiscard]] std::int64_t end() const { return body() + size; }
};

/// Nothing unless an undamaged head lies at `offset`, of a record that ends by `limit`.
[[nodiscard]] std::optional<Record> find_record(InputFile& file, std::int64_t offset,
                                                std::int64_t limit);

/// Reads the record's body to `to`. Returns whether it passes its checksum.
[[nodiscard]] bool read_body(InputFile& file, const Record& record, std::byte* to);

/// Nothing if it fails its checksum. Valid until the thread next handles a body or a chunk.
[[nodiscard]] std::optional<std::string_view> read_body(InputFile& file, const Record& record);

/// Stands for the contents of a file's records, from the first to some point.
struct Digest {
  std::uint64_t value = 0;

  /// Takes in the next record, whose head holds the checksum of its body.
  void add(const Head& head);
};

/// Whether the records before `end` are whole, and have that digest. Reads only their heads.
[[nodiscard]] bool has_digest(InputFile& file, std::int64_t end, Digest digest);

/// Writes records one after another, gathering small ones into large writes.
class RecordWriter {
 public:
  /// Where the records so far end, and their digest if it is known.
  struct Start {
    std::int64_t offset = header_bytes;
    std::optional<Digest> digest = Digest();
  };

  /// A sequential file is at the start's offset already. `file` must outlive this.
  RecordWriter(const File& file, bool sequential, Start start)
      : file_(file), sequential_(sequential), offset_(start.offset), digest_(start.digest) {}

  [[nodiscard]] const File& file() const { return file_; }

  /// Of the next record.
  [[nodiscard]] std::int64_t offset() const { return offset_ + std::ssize(waiting_); }

  [[nodiscard]] std::optional<Digest> digest() const { return digest_; }

  /// Both return the record's offset. If `body` is shorter than the head says, the rest of it must
  /// be in the file already.
  std::int64_t put(Head head, Bytes body);
  std::int64_t put(Tag tag, Bytes body, std::int64_t number = 0);

  void flush();

 private:
  void append(Bytes bytes);
  void write(Bytes bytes);

  const File& file_;
  bool sequential_;
  std::int64_t offset_;  // Of `waiting_`.
  std::string waiting_;
  std::optional<Digest> digest_;
};

}  // namespace nxa::native
