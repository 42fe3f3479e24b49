// Replacing a folder that cannot be renamed: a mount point, or one in a lower layer of overlayfs.
#pragma once

#include <filesystem>
#include <string>

namespace nxa {

/// Swaps what `from` and `to` hold, a name at a time, and leaves the old contents within `from`.
/// `to` is the store `root` or lies in it. After a failure all is moved back. `name` is for
/// messages.
void replace_contents(const std::filesystem::path& from, const std::filesystem::path& to,
                      const std::filesystem::path& root, const std::string& name);

/// Throws Error if that is under way in `root`, or was cut short: absent chunks would read as fill.
void refuse_if_half_replaced(const std::filesystem::path& root, const std::string& name);

}  // namespace nxa
