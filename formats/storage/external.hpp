#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "formats/storage/input_file.hpp"

namespace nxa {

/// The real path of the file that `owner` calls `name`, counted from the owner's folder; nothing if
/// it is missing. Throws Error unless it is a regular file, and, without `allow_external`, unless
/// it lies under that folder once symlinks are followed. Standard input and pipes have no folder:
/// with `allow_external` their names count from the working directory. A remote owner names only
/// remote files, and gets their addresses.
[[nodiscard]] std::optional<std::filesystem::path> find_external(const InputFile& owner,
                                                                 std::string_view name,
                                                                 bool allow_external);

/// The same for an owner that is known by its path, such as a file that another one links to.
[[nodiscard]] std::optional<std::filesystem::path> find_external(const std::filesystem::path& owner,
                                                                 std::string_view name,
                                                                 bool allow_external);

/// Whether `path` leads into the folder that `owner` does, once symlinks are followed.
[[nodiscard]] bool lies_beside_real_owner(const std::filesystem::path& path,
                                          const InputFile& owner);

/// Opens such a file as a part of the owner's input; null if it is missing. It may also lie beside
/// what the owner is a symlink to: in Hugging Face's cache, an index and its shards all lead into
/// one other folder.
[[nodiscard]] std::shared_ptr<InputFile> open_external(const InputFile& owner,
                                                       std::string_view name, bool allow_external);

}  // namespace nxa
