#include "policy/signature_file.h"

#include <algorithm>
#include <span>

#include "base/encoding.h"
#include "base/text.h"
#include "config/text_encoding.h"

namespace egret::policy {
namespace {

constexpr std::string_view signature_file_kind = "egret-policy-signature";
constexpr unsigned signature_file_version = 1;

std::vector<std::string> fields_of_line(std::string line) {
  std::ranges::replace(line, '\t', ' ');
  std::vector<std::string> fields;
  for (const std::string_view field : split(line, ' ')) {
    if (!field.empty()) fields.push_back(to_lower(field));
  }
  return fields;
}

bool is_hex_of(std::string_view text, std::size_t bytes) {
  return text.size() == 2 * bytes && from_hex(text).has_value();
}

Status check_signature_heading(std::span<const std::string> fields) {
  const auto version = fields.size() == 2 && fields[0] == signature_file_kind
                           ? parse_number<unsigned>(fields[1]).value_or(0)
                           : 0;
  if (version == signature_file_version) return {};
  if (version > signature_file_version) return error("a newer egret wrote this; upgrade this one");
  return error("this is not a policy's signature; run `egret policy sign` again");
}

bool add_signature_row(std::span<const std::string> fields, SignatureFile& file) {
  if (fields.size() == 3 && fields[0] == "signature") {
    return !file.files.empty() && is_hex_of(fields[1], 32) && is_hex_of(fields[2], 64) &&
           file.signatures.emplace(fields[1], fields[2]).second;
  }
  const std::string& role = fields[0];
  const bool fits = file.files.empty() ? role == "policy" : role == "include" || role == "ca_file";
  if (fields.size() != 2 || !fits || !is_hex_of(fields[1], 32) || !file.signatures.empty())
    return false;
  file.files.push_back({role, fields[1]});
  return true;
}

}  // namespace

std::string SignatureFile::message() const {
  std::string lines = fmt::format("{} {}\n", signature_file_kind, signature_file_version);
  for (const auto& [role, digest] : files) lines += fmt::format("{} {}\n", role, digest);
  return lines;
}

std::string SignatureFile::text() const {
  std::string lines = message();
  for (const auto& [key, signature] : signatures)
    lines += fmt::format("signature {} {}\n", key, signature);
  return lines;
}

Result<SignatureFile> SignatureFile::parse(std::string_view bytes, std::string_view name) {
  const std::string utf8 = config::to_utf8(bytes);
  SignatureFile file;
  bool has_heading = false;
  std::size_t number = 0;
  for (const std::string_view line : config::lines_of(utf8)) {
    ++number;
    const auto fields = fields_of_line(std::string(line));
    if (fields.empty()) continue;
    if (!std::exchange(has_heading, true)) {
      if (const Status known = check_signature_heading(fields); !known)
        return error("{}:{}: {}", name, number, known.error().message);
    } else if (!add_signature_row(fields, file)) {
      return error("{}:{}: this line is damaged; run `egret policy sign` again", name, number);
    }
    if (file.signatures.size() > max_signatures)
      return error("{}:{}: there can be {} signatures at most", name, number, max_signatures);
  }
  if (file.signatures.empty())
    return error("{} holds no signature; run `egret policy sign` again", name);
  return file;
}

}  // namespace egret::policy
