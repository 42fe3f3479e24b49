// One array with its header, in an npy file or in a member of an npz file.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/format/format.hpp"
#include "formats/npy/header.hpp"
#include "formats/storage/byte_source.hpp"

namespace nxa::npy {

struct Entry {
  std::string name;
  Header header;
  std::int64_t offset = 0;  ///< Of the data.

  [[nodiscard]] std::int64_t end() const { return offset + header.data_bytes; }
};

/// From all the `bytes` of a header, which starts at `start`. Errors do not name the file.
[[nodiscard]] Entry parse_entry(std::string name, std::string_view bytes, std::int64_t start,
                                std::optional<Dtype> void_dtype);

/// Appends the members that lie within `name`, and returns those of them that are arrays.
std::vector<const Member*> list_members(const Entry& entry, const std::string& name,
                                        Contents& contents);

/// The member that `name` means, or null. The entry's own name means its only numeric member.
[[nodiscard]] const Member* find_member(const Entry& entry, const std::string& name);

/// Throws Error, with the reason, if nxa does not read the member. `bytes` lie at `address` in
/// `file`. `leaves_rest` is as in FlatStorage.
[[nodiscard]] OpenArray open_member(const Entry& entry, const Member& member,
                                    std::shared_ptr<ByteSource> bytes, const InputFile& file,
                                    std::int64_t address, bool leaves_rest = false);

}  // namespace nxa::npy
