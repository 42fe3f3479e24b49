#include "formats/storage/remote/aws_settings.hpp"

#include <map>
#include <sstream>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "formats/storage/remote/service.hpp"

namespace nxa::remote {
namespace {

using Profile = std::map<std::string, std::string>;

std::string without_blanks_around(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t\r") + 1));
}

/// Adds what the profile's section says, and returns whether there is one.
bool read_profile(const char* variable, std::string_view usual, const std::string& name,
                  Profile& profile) {
  const std::string given = environment({variable});
  std::istringstream lines(
      settings_in(given.empty() ? fmt::format("{}/.aws/{}", environment({"HOME"}), usual) : given));
  bool found = false;
  bool is_inside = false;
  for (std::string raw; std::getline(lines, raw);) {
    const std::string line = without_blanks_around(raw);
    if (line.starts_with('[')) {
      std::string section = without_blanks_around(line.substr(1, line.find(']') - 1));
      if (section.starts_with("profile ")) section = without_blanks_around(section.substr(8));
      is_inside = section == name;
      found = found || is_inside;
    } else if (const std::size_t equals = line.find('='); is_inside && equals != line.npos) {
      profile[lower_case(without_blanks_around(line.substr(0, equals)))] =
          without_blanks_around(line.substr(equals + 1));
    }
  }
  return found;
}

}  // namespace

AwsSettings aws_settings() {
  const std::string named = environment({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  const std::string name = named.empty() ? "default" : named;
  Profile profile;
  const bool is_configured = read_profile("AWS_CONFIG_FILE", "config", name, profile);
  const bool has_keys = read_profile("AWS_SHARED_CREDENTIALS_FILE", "credentials", name, profile);
  if (!named.empty() && !is_configured && !has_keys) fail("there is no AWS profile '{}'", name);

  AwsSettings settings{environment({"AWS_ACCESS_KEY_ID"}), environment({"AWS_SECRET_ACCESS_KEY"}),
                       environment({"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"})};
  if (settings.key_id.empty()) {
    settings = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
                profile["aws_session_token"]};
  }
  if (settings.key_id.empty() != settings.secret_key.empty()) {
    fail("the AWS credentials need both an access key ID and a secret access key");
  }
  const auto set = [&](std::string& setting, const std::string& given, const std::string& key) {
    if (const std::string value = given.empty() ? profile[key] : given; !value.empty())
      setting = value;
  };
  set(settings.region, environment({"AWS_REGION", "AWS_DEFAULT_REGION"}), "region");
  set(settings.endpoint, environment({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}), "endpoint_url");
  if (!settings.endpoint.empty()) {
    settings.endpoint = checked_endpoint("AWS_ENDPOINT_URL", settings.endpoint);
  }
  return settings;
}

}  // namespace nxa::remote
