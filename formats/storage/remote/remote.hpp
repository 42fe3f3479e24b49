// Remote files and folders, as the rest of this layer sees them.
//
// What a server has told of an address is remembered, since formats look at the same files again
// and again. So an input is seen in one version, until it is opened anew.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/storage/remote/url.hpp"
#include "formats/storage/store.hpp"

namespace nxa::remote {

/// Null for a folder. Throws Error if it is neither.
[[nodiscard]] std::unique_ptr<Blob> open_file(const std::string& address);

/// Where `denial_is_absence`, a 403 is taken for a 404, as some servers mean it.
[[nodiscard]] std::shared_ptr<const Store> open_store(const std::string& address, std::string name,
                                                      bool denial_is_absence = false);

/// What there is at an address, taking a denial for absence.
[[nodiscard]] StoreItem find(const std::string& address);

/// Of a file; nothing after a 404.
[[nodiscard]] std::optional<FileVersion> version_at(const std::string& address);

/// "" unless there is a remote file, and the server has given it one.
[[nodiscard]] std::string etag_at(const std::string& address);

/// Forgets what is known of the address, and of all beside and below it.
void forget(const std::string& address);

}  // namespace nxa::remote
