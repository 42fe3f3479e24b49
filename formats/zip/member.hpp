#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "formats/storage/byte_source.hpp"
#include "formats/zip/records.hpp"

namespace nxa::zip {

/// The bytes of a stored member, or as a stream those of a deflated one.
///
/// read_to_end() checks their CRC. It spares a stored member of more than 32 MiB that, if less than
/// an eighth of it has been read.
class Member : public ByteSource {
 public:
  /// Reads what has not been read, and throws Damage unless the CRC is right.
  virtual void check() = 0;
};

/// Throws Damage if a readable entry's stored bytes cannot give as many as it claims.
void check_sizes(const Entry& entry, const std::string& name);

/// The entry is readable. `name` is for messages.
[[nodiscard]] std::shared_ptr<Member> open_member(std::shared_ptr<InputFile> file,
                                                  const Entry& entry, std::string name);

}  // namespace nxa::zip
