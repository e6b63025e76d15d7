#include "vault/aws_keys.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "config/json.h"
#include "vault/secret_text.h"

namespace egret::vault {
namespace {

// `AccessKeyId`, `aws_access_key_id` and `AWS_ACCESS_KEY_ID` are the same.
void take_aws_field(std::string_view name, std::string_view value, Grant& keys) {
  std::string plain = to_lower(name);
  std::erase(plain, '_');
  if (plain.starts_with("aws")) plain.erase(0, 3);
  if (plain == "accesskeyid" || plain == "accesskey") keys.set(Role::key_id, value);
  if (plain == "secretaccesskey" || plain == "secretkey") keys.set(Role::main, value);
  if (plain == "sessiontoken" || plain == "securitytoken") keys.set(Role::session_token, value);
  if (plain == "expiration") keys.expires = parse_expiry(value).value_or(keys.expires);
}

void read_aws_profile(std::string_view text, std::string_view profile, Grant& keys) {
  bool wanted = profile == "default";
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (line.starts_with('[')) {
      const std::string_view section = trim(line.substr(1, line.find(']') - 1));
      wanted = section == profile || section == fmt::format("profile {}", profile);
    } else if (const auto equals = line.find('='); wanted && equals != std::string_view::npos) {
      take_aws_field(trim(line.substr(0, equals)), trim(line.substr(equals + 1)), keys);
    }
  }
}

}  // namespace

std::optional<Moment> parse_expiry(std::string_view text) {
  const std::string terminated(text);
  std::tm fields{};
  const char* rest = ::strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return std::nullopt;
  while (*rest == '.' || is_digit(*rest)) ++rest;
  if (::strptime(rest, "%z", &fields) == nullptr) return std::nullopt;
  const std::chrono::seconds ahead(fields.tm_gmtoff);
  return Moment(std::chrono::seconds(::timegm(&fields))) - ahead;
}

Result<Grant> parse_aws_keys(std::string_view text, std::string_view profile) {
  const Secret decoded = decode_text(text);
  Grant keys;
  if (const auto object = config::parse_secret_object(decoded.reveal())) {
    for (const auto* fields : {&*object, &config::object_in(*object, "Credentials")}) {
      for (const auto& field : *fields) {
        take_aws_field(field.key(), config::text_in(*fields, field.key()), keys);
      }
    }
  } else {
    read_aws_profile(decoded.reveal(), profile, keys);
  }
  if (keys[Role::key_id].empty() || keys[Role::main].empty()) {
    return error(
        "its source gives no access key id and secret access key; give the JSON of `aws configure "
        "export-credentials`, or a credentials file with the profile {}",
        printable(profile));
  }
  for (const auto& [role, value] : keys.values) EGRET_TRY(check_value(value, "one of its keys"));
  return keys;
}

}  // namespace egret::vault
