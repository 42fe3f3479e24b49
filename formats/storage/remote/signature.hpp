// Amazon's Signature Version 4, on OpenSSL's hashes, which are loaded on first use.
#pragma once

#include <string>

#include "formats/storage/remote/aws_settings.hpp"
#include "formats/storage/remote/exchange.hpp"

namespace nxa::remote {

/// Adds the headers that sign all of the request for S3, its payload too. The path and query of its
/// URL are percent-encoded, each parameter with its '='.
void sign(Request& request, const AwsSettings& settings, const std::string& region);

}  // namespace nxa::remote
