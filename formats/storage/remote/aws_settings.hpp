#pragma once

#include <string>

namespace nxa::remote {

struct AwsSettings {
  std::string key_id;  ///< "" for anonymous requests.
  std::string secret_key;
  std::string session_token;
  std::string region = "us-east-1";
  std::string endpoint;  ///< "" for Amazon's own.
};

/// From the variables, and then the profile, as Amazon's tools have them. It asks no service.
[[nodiscard]] AwsSettings aws_settings();

}  // namespace nxa::remote
