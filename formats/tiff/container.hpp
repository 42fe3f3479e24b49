// A TIFF file is a chain of directories, and each of those a list of tagged fields.
//
// nxa reads these itself. libtiff drops a second ImageDescription, which is where tifffile puts an
// array's shape, and it guesses its way past fields that are cut off.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/storage/input_file.hpp"
#include "formats/tiff/tags.hpp"

namespace nxa::tiff {

inline constexpr std::int64_t max_fields = 65'535;
inline constexpr std::int64_t max_field_bytes = 256 << 20;

/// Whether a TIFF or BigTIFF file starts with these four bytes.
[[nodiscard]] bool is_signature(std::string_view start);

/// Of one value; 0 for an unknown type.
[[nodiscard]] int bytes_of(Type type);

struct Field {
  Tag tag{};
  Type type{};
  std::int64_t count = 0;
  std::array<char, 8> value{};  ///< The values if they fit, or else their offset.

  friend bool operator==(const Field&, const Field&) = default;
};

struct Directory {
  std::int64_t offset = 0;
  std::int64_t next = 0;  ///< 0 after the last.
  std::vector<Field> fields;

  /// The first with that tag and any values, or null.
  [[nodiscard]] const Field* find(Tag tag) const;
};

/// Failures throw Error, starting with the file's name. Its const calls are safe from many threads.
class Container {
 public:
  explicit Container(std::shared_ptr<InputFile> file);

  [[nodiscard]] InputFile& file() const { return *file_; }
  [[nodiscard]] bool is_big_endian() const { return is_big_endian_; }
  [[nodiscard]] std::int64_t first_directory() const { return first_directory_; }

  [[nodiscard]] Directory directory(std::int64_t offset);

  /// `count` of a field's values from `first` on. None is negative.
  [[nodiscard]] std::vector<std::int64_t> integers(const Field& field, std::int64_t first,
                                                   std::int64_t count) const;
  [[nodiscard]] std::int64_t integer(const Directory& directory, Tag tag,
                                     std::int64_t otherwise) const;

  /// Both are empty if the field is null, or of the other kind.
  [[nodiscard]] std::vector<double> numbers(const Field* field);
  [[nodiscard]] std::string text(const Field* field);

  /// Counts metadata that is read. Directories can overlap and share their values, so that a small
  /// file could otherwise take any time.
  void spend(std::int64_t bytes);

  [[noreturn]] void fail_damaged_by(std::string_view cause) const;

 private:
  [[nodiscard]] std::string read(std::int64_t offset, std::int64_t count) const;
  [[nodiscard]] std::string stored(const Field& field, std::int64_t first,
                                   std::int64_t count) const;
  [[nodiscard]] std::string all_stored(const Field& field);
  [[nodiscard]] std::uint64_t word(const char* bytes, int width) const;
  [[nodiscard]] std::int64_t size_in(const char* bytes, int width) const;
  [[nodiscard]] double number(const char* bytes, Type type) const;

  std::shared_ptr<InputFile> file_;
  bool is_big_endian_ = false;
  int offset_bytes_ = 4;
  std::int64_t first_directory_ = 0;
  std::int64_t spent_ = 0;
};

}  // namespace nxa::tiff
