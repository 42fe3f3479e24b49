#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/file.hpp"
#include "engine/cost.hpp"

namespace nxa {

/// Bytes that are read by offset: a file, or a member of an archive. Failures throw Error, starting
/// with their name.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// A stream only goes forward, on one thread at a time.
  [[nodiscard]] virtual bool is_stream() const = 0;

  [[nodiscard]] virtual ReadPrice price() const = 0;

  /// Fills all of `to`; bytes that end first are an error.
  virtual void read(std::int64_t offset, std::span<std::byte> to) = 0;

  /// Throws Error if they are cut off before `offset`. A stream passes over all before it.
  virtual void reach(std::int64_t offset) = 0;

  /// Ends the reading. A pipe is read to its end, so that its writer ends well.
  virtual void read_to_end() = 0;
};

/// Copies `bytes` of `from`, from `offset` on, to `to_offset` in a file that can seek.
void copy_bytes(ByteSource& from, std::int64_t offset, const File& to, std::int64_t to_offset,
                std::int64_t bytes);

/// A copy in $TMPDIR of a stream of that size, which is read to its end.
[[nodiscard]] std::shared_ptr<ByteSource> spooled(ByteSource& stream, std::int64_t bytes);

}  // namespace nxa
