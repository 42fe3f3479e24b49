#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/native/index.hpp"
#include "formats/native/plain.hpp"

namespace nxa::native {

/// Goes through a file's records in their order, without its index, and learns its directory on the
/// way. That is how a stream is read, and how all of a file is checked. Failures throw Damage.
class Scanner {
 public:
  enum class Mode {
    check,    ///< What the caller does not read is read and checked all the same.
    recover,  ///< It is passed over, and so is a damaged index or tail.
  };

  Scanner(std::shared_ptr<InputFile> file, const FileHeader& header, Mode mode);

  /// Nothing at the end. Descriptions and block checksums are read at once.
  std::optional<Record> next();

  [[nodiscard]] bool at_end() const;

  /// Goes on to the end, and reads the rest of a stream.
  void finish();

  /// Leaves the current record's body unchecked, because the caller answers for it.
  void leave_body() { body_is_pending_ = false; }

  /// Those of the current record, which is plain data.
  [[nodiscard]] const Blocks& blocks() const { return blocks_; }

  /// Reads and checks the next of them.
  void read_block(std::byte* to);

  [[nodiscard]] InputFile& file() const { return *file_; }

  /// Of the next record.
  [[nodiscard]] std::int64_t offset() const { return offset_; }

  /// An array's entry is complete once its last record has come.
  [[nodiscard]] const Directory& directory() const { return directory_; }

  /// The name and the body of the last description.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& description() const { return description_; }

  /// Throws Damage unless that many bytes follow `offset`, and passes over none. A stream has no
  /// size to check a claim against, so this shows that some of it comes before room is made for
  /// all.
  void expect(std::int64_t offset, std::int64_t bytes);

 private:
  [[nodiscard]] std::optional<Record> stand_in_for_damaged() const;
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::string_view checked_body();
  void check_pending_body();
  void take_in(const Record& record);
  void take_description();

  std::shared_ptr<InputFile> file_;
  std::int64_t length_;
  Mode mode_;
  std::int64_t offset_ = header_bytes;
  Record current_;
  bool body_is_pending_ = false;

  Directory directory_;
  std::string name_;
  std::string description_;
  Entry* array_ = nullptr;  // The one whose records are coming.

  std::string sums_;
  Blocks blocks_;
  std::int64_t next_block_ = 0;
};

}  // namespace nxa::native
