#include "fleet/key.h"

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"

namespace egret::fleet {
namespace {

constexpr std::string_view key_format = "egret-fleet-key ";
constexpr std::string_view key_heading = "egret-fleet-key 1\n";
constexpr std::size_t root_digits = 64;
constexpr std::size_t max_key_file_bytes = std::size_t{64} * 1024;

// It passes through editors and CI settings on its way to a gateway.
Secret with_plain_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Secret plain;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) continue;
    plain.append(trim(line));
    plain.append("\n");
  }
  return plain;
}

}  // namespace

Secret Key::make() {
  std::string root = random_hex(root_digits);
  Secret text(key_heading);
  text.append(root);
  text.append("\n");
  text.append(tls::Authority::make_stored().reveal());
  wipe(root);
  return text;
}

Result<Key> Key::load(const Path& file) {
  const std::string name = printable(file.native());
  const auto read = read_secret_file(file, max_key_file_bytes);
  if (!read && read.error().code == ENOENT) {
    return error(
        "the fleet's key file {} does not exist; copy it here, or make a fleet's first "
        "with `egret fleet keygen`",
        name);
  }
  if (!read) return read.error();
  const Secret plain = with_plain_lines(read->reveal());
  std::string_view text = plain.reveal();
  const std::string_view heading = text.substr(0, text.find('\n'));
  if (heading.starts_with(key_format) && parse_number<int>(heading.substr(key_format.size())) > 1)
    return error("{} was written by a newer egret; upgrade this one", name);
  const bool has_heading = text.starts_with(key_heading);
  text.remove_prefix(has_heading ? key_heading.size() : text.size());
  auto root = text.find('\n') == root_digits ? from_hex(text.substr(0, root_digits)) : std::nullopt;
  if (!root) return error("{} is not a whole key file from `egret fleet keygen`", name);

  Key key;
  key.file_ = file;
  key.root_ = Secret::locked(*root);
  key.authority_ = Secret::locked(text.substr(root_digits + 1));
  wipe(*root);
  return key;
}

Result<tls::Authority> Key::authority() const {
  const std::string name = printable(file_.native());
  auto authority = tls::Authority::parse(authority_);
  if (!authority) return error("the CA in {} is damaged: {}", name, authority.error().message);
  if (authority->has_expired())
    return error("the CA in {} has expired; give the fleet a new key file", name);
  return authority;
}

std::string Key::endorsement_of(std::string_view signing_key) const {
  return hmac_sha256(root_, fmt::format("egret fleet gateway 1,{}", signing_key)).hex();
}

}  // namespace egret::fleet
