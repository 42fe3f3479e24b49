#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/storage/input_file.hpp"

namespace nxa {

/// Inflates a stretch of a file, from its start on and only as far as it is asked.
class Inflater {
 public:
  struct Stream {
    InputFile& file;
    std::int64_t offset = 0;
    std::int64_t stored_bytes = 0;
    bool has_zlib_wrapper = false;
    std::string name;  ///< For errors.

    /// If set, it sees every inflated byte in order, also those that are passed over.
    std::function<void(std::span<const std::byte>)> on_bytes;
  };

  explicit Inflater(Stream stream);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  [[nodiscard]] std::int64_t position() const { return position_; }

  /// Both throw Error if the stream ends too soon.
  void read(std::span<std::byte> to);
  void pass_to(std::int64_t position);

  void pass_to_end();

 private:
  void pass_at_most_to(std::int64_t position);
  void read_at_most(std::span<std::byte> to);
  void take_input();
  void require(std::int64_t position) const;

  Stream stream_;
  z_stream zlib_{};
  std::vector<std::byte> input_;
  std::int64_t taken_ = 0;  // Of the stored bytes.
  std::int64_t position_ = 0;
  bool has_ended_ = false;
};

}  // namespace nxa
