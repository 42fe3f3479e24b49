// The last guard against a writer, a library or a disk that loses data without saying so.
#pragma once

#include <filesystem>
#include <memory>

#include "formats/format/format.hpp"

namespace nxa {

/// The format's writer, whose commit() reopens a new file before it replaces an old one. Each array
/// that was written, or that adding was to keep, must be there with its dtype and shape, and its
/// last chunk must read. Otherwise commit() throws Error, and the old file stays.
///
/// Raw and text files, which tell no dtype, are not reopened.
[[nodiscard]] std::unique_ptr<Writer> create_checked(const Format& format,
                                                     const std::filesystem::path& path,
                                                     WriteOptions options);

}  // namespace nxa
