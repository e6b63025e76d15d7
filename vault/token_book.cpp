#include "vault/token_book.h"

#include <algorithm>

#include "base/text.h"

namespace egret::vault {
namespace {

constexpr std::string_view revocations_heading = "egret revoked tokens 1";
constexpr std::size_t max_revocations_size = std::size_t{64} << 20;

Result<std::set<std::string>> read_revocations(const Path& file) {
  std::set<std::string> fingerprints;
  const auto text = read_file(file, max_revocations_size);
  if (!text && text.error().code == ENOENT) return fingerprints;
  if (!text) return text.error();
  const auto lines = split(trim(*text), '\n');
  const auto is_fingerprint = [](std::string_view line) {
    return line.size() == 32 && std::ranges::all_of(line, is_alnum);
  };
  if (lines.front() != revocations_heading ||
      !std::all_of(lines.begin() + 1, lines.end(), is_fingerprint)) {
    return error("{} is damaged, or from a newer egret; restore it", printable(file.native()));
  }
  for (const std::string_view line : std::span(lines).subspan(1)) fingerprints.emplace(line);
  return fingerprints;
}

}  // namespace

Path TokenBook::revocations_in(const Path& state_folder) { return state_folder / "revoked-tokens"; }

TokenBook::TokenBook(const Path& state_folder, const Secret& phantom_key,
                     const std::set<std::string>& revoked_elsewhere) {
  Digest key = hmac_sha256(phantom_key, "egret token 1");
  key_ = Secret::locked(key.view());
  wipe(key.bytes);
  if (auto revoked = read_revocations(revocations_in(state_folder))) {
    revoked_ = std::move(*revoked);
  } else {
    fault_ = revoked.error();
  }
  revoked_.insert(revoked_elsewhere.begin(), revoked_elsewhere.end());
}

bool TokenBook::revokes_any(std::span<const std::string> lineage) const {
  const auto is_revoked = [this](const std::string& one) { return revoked_.contains(one); };
  return fault_ || std::ranges::any_of(lineage, is_revoked);
}

bool TokenBook::revokes_the_same(const TokenBook& other) const {
  return revoked_ == other.revoked_ && fault_.has_value() == other.fault_.has_value();
}

Status TokenBook::revoke(const Path& state_folder, const Token& token) {
  const Path file = revocations_in(state_folder);
  EGRET_ASSIGN(const Fd lock, lock_file(file.native() + ".lock"));
  EGRET_ASSIGN(auto revoked, read_revocations(file));
  revoked.insert(token.fingerprint());
  return replace_file(file, fmt::format("{}\n{}\n", revocations_heading, fmt::join(revoked, "\n")));
}

}  // namespace egret::vault
