#include "cli/sharing/signatures.h"

#include <algorithm>

#include "base/text.h"
#include "cli/policy_reader.h"
#include "cli/sharing/base_policy.h"
#include "policy/signature_file.h"

namespace egret::cli {
namespace {

using policy::SignatureFile;

std::vector<SignatureFile::Covered> files_to_cover(const trust::Snapshot& snapshot) {
  std::vector<SignatureFile::Covered> covered;
  for (const trust::FileDigest& file : snapshot.files) {
    const bool is_included = snapshot.included.contains(file.path);
    covered.push_back({covered.empty() ? "policy"
                       : is_included   ? "include"
                                       : "ca_file",
                       file.sha256});
  }
  return covered;
}

Result<SignatureFile> read_signature_file(const PolicyFile& policy) {
  const Path path = signature_path(policy);
  const auto bytes = read_policy_bytes(path);
  if (bytes) return SignatureFile::parse(*bytes, shown_path(path));
  if (bytes.error().code != ENOENT) return bytes.error();
  return error("{} is not signed: there is no {}; have a signer run `egret policy sign{}`",
               shown_path(*policy.path), shown_path(path), policy_option(policy));
}

Status check_same_files(const PolicyFile& policy, const SignatureFile& signature) {
  const auto now = files_to_cover(policy.snapshot);
  if (now == signature.files) return {};
  const auto place = std::ranges::mismatch(now, signature.files).in1;
  const auto index = static_cast<std::size_t>(place == now.end() ? 0 : place - now.begin());
  return error(
      "{} has changed since it was signed, if only in its line endings; restore it, or have a "
      "signer run `egret policy sign{}`",
      shown_path(policy.snapshot.files[index].path), policy_option(policy));
}

}  // namespace

Path signature_path(const PolicyFile& policy) { return Path(*policy.path).concat(".sig"); }

Status sign_policy(const PolicyFile& policy, const audit::SigningKey& key) {
  SignatureFile signature{files_to_cover(policy.snapshot)};
  if (auto earlier = read_signature_file(policy); earlier && earlier->files == signature.files)
    signature = std::move(*earlier);
  signature.signatures[key.public_key()] = key.sign(signature.message());
  const Path path = signature_path(policy);
  if (signature.signatures.size() > SignatureFile::max_signatures) {
    return error("{} can hold {} signatures at most; remove a line of it", shown_path(path),
                 SignatureFile::max_signatures);
  }
  return replace_file(path, signature.text(), 0644);
}

Result<std::string> signer_among(const PolicyFile& policy, std::span<const std::string> keys) {
  EGRET_ASSIGN(const SignatureFile signature, read_signature_file(policy));
  const std::string name = shown_path(signature_path(policy));
  Error flaw = error(
      "{} has no signature by an accepted key, only by {}; have a signer run `egret policy sign{}`",
      name, signature.signatures.begin()->first, policy_option(policy));
  for (const auto& [key, proof] : signature.signatures) {
    if (std::ranges::count(keys, key) == 0) continue;
    if (audit::signature_holds(key, signature.message(), proof)) {
      EGRET_TRY(check_same_files(policy, signature));
      return key;
    }
    flaw = error("{} is damaged or forged: the signature by {} does not hold", name, key);
  }
  return flaw;
}

Status check_demanded_signatures(const PolicyFile& policy) {
  for (const auto& base : policy.bases) {
    if (base->signers.empty()) continue;
    const auto signer = policy.path
                            ? signer_among(policy, base->signers)
                            : error("there is no {} here or in a parent folder; name one with -c",
                                    policy_file_name);
    if (!signer)
      return error("{} ({} demands a signed policy)", signer.error().message, base->name());
  }
  return {};
}

}  // namespace egret::cli
