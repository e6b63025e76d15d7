#include "cli/live/run_log.h"

#include <algorithm>

#include "base/crypto.h"
#include "cli/console.h"
#include "cli/sharing/base_policy.h"
#include "cli/sharing/includes.h"
#include "config/secret_shapes.h"
#include "config/text_encoding.h"
#include "vault/token_book.h"

namespace egret::cli {
namespace {

constexpr std::size_t run_id_length = 10;

// Empty if nothing has changed.
std::string_view change_between(const vault::Credential& before, const vault::Credential& now) {
  if (now.revoked != before.revoked) return now.revoked ? "revoked" : "restored";
  if (now.fault) return before.fault ? "" : "unavailable";
  if (before.fault) return "restored";
  return before.has_same_values(now) ? "" : "rotated";
}

bool seems_to_hold_secret(std::string_view text) {
  const std::string readable = config::to_utf8(text);
  return std::ranges::any_of(config::lines_of(readable), [](std::string_view line) {
    return config::kind_of_secret(line).has_value();
  });
}

// By digest. A text that may not be kept is empty.
std::map<std::string, std::string> texts_for_log(const PolicyFile& file) {
  std::vector<const PolicyFile*> layers{&file};
  for (const auto& base : file.bases) layers.push_back(&base->file);
  std::map<std::string, std::string> texts;
  for (const PolicyFile* layer : layers) {
    const bool has_login = layer->document["upstream"]["proxy"].present() &&
                           layer->policy.upstream.proxies.has_login_from_policy();
    for (auto& [digest, text] : texts_of_policy(*layer)) {
      if (seems_to_hold_secret(text) || (has_login && text == layer->snapshot.bytes)) text.clear();
      texts[digest] = std::move(text);
    }
  }
  return texts;
}

}  // namespace

std::string RunLog::new_id() { return random_hex(run_id_length); }

Result<std::unique_ptr<RunLog>> RunLog::open(const Path& state_folder, std::string agent,
                                             audit::Settings settings, std::string id) {
  EGRET_ASSIGN(auto chain, audit::ChainWriter::open(state_folder, id, agent, settings));
  return std::make_unique<RunLog>(std::move(id), std::move(agent), std::move(chain));
}

RunLog::RunLog(std::string id, std::string agent, std::unique_ptr<audit::ChainWriter> chain)
    : id_(std::move(id)), agent_(std::move(agent)), chain_(std::move(chain)), book_(*chain_) {}

Status RunLog::note_start(std::initializer_list<audit::Field> fields) {
  book_.open(agent_).chain.append("run_start", fields);
  EGRET_TRY(book_.flush());
  return {};
}

LoggedLayers::LoggedLayers(const PolicyFile& file) {
  for (const auto& base : file.bases) base_digests.push_back(base->file.digest);
  if (file.bases.empty() && file.snapshot.included.empty()) return;
  auto texts = texts_of_policy(file);
  for (const auto& base : file.bases) texts.merge(texts_of_policy(base->file));
  for (const auto& entry : texts) files.push_back(entry.first);
}

void RunLog::keep_policy(const PolicyFile& file) {
  const Status kept = book_.open(file.agent).chain.keep_policy(file.agent, texts_for_log(file));
  if (!kept) complain(kept.error().message);
}

void RunLog::note_policy(const PolicyFile& file, std::string_view result) {
  if (result == "removed") {
    static_cast<void>(book_.open(file.agent).chain.keep_policy(file.agent, {}));
  } else {
    keep_policy(file);
  }
  const std::string path = file.path.value_or("").string();
  const LoggedLayers layers(file);
  book_.record(file.agent, "policy",
               {{"result", result},
                {"policy", std::string_view(path)},
                {"policy_digest", std::string_view(file.digest)},
                {"base_digests", layers.base_digests},
                {"policy_files", layers.files}});
}

void RunLog::note_rejection(std::string_view agent, const Path& file, const Error& cause) {
  book_.record(agent, "policy",
               {{"result", std::string_view("rejected")},
                {"policy", std::string_view(file.native())},
                {"detail", std::string_view(cause.message)}});
}

bool RunLog::note_credentials(const proxy::Agent& now, const proxy::Agent* before) {
  for (const vault::Credential& credential : now.credentials) {
    for (const vault::Role role : credential.roles()) {
      book_.open(now.name).chain.conceal(credential.spec.name, Secret(credential.value_of(role)));
    }
  }
  for (const std::string& canary : now.policy.dlp.canaries) {
    book_.open(now.name).chain.conceal(canary, Secret(now.policy.dlp.canary_value(canary)));
  }
  if (before == nullptr) return false;

  bool differ =
      !now.credentials.empty() && !before->credentials.empty() &&
      !now.credentials.front().tokens->revokes_the_same(*before->credentials.front().tokens);
  if (differ)
    book_.record(now.name, "credential", {{"change", std::string_view("tokens_revoked")}});
  for (const vault::Credential& credential : now.credentials) {
    const auto* earlier = vault::credential_named(before->credentials, credential.spec.name);
    const std::string_view change = earlier != nullptr ? change_between(*earlier, credential) : "";
    if (change.empty()) continue;
    differ = true;
    const std::string cause = credential.fault.value_or(Error{}).message;
    book_.record(now.name, "credential",
                 {{"name", std::string_view(credential.spec.name)},
                  {"change", change},
                  {"detail", std::string_view(cause)}});
  }
  return differ;
}

Status RunLog::seal(int exit_status, std::string_view cause) {
  std::int64_t requests = 0;
  std::int64_t denied = 0;
  for (const auto& entry : book_.meters()) {
    const proxy::Logbook::Page page = book_.open(entry.first);
    page.flood.write_counts(page.chain);
    requests += static_cast<std::int64_t>(page.tally.requests);
    denied += static_cast<std::int64_t>(page.tally.denied_requests);
  }
  const proxy::Logbook::Page page = book_.open(agent_);
  page.chain.append("run_end", {{"exit_status", std::int64_t{exit_status}},
                                {"requests", requests},
                                {"denied", denied},
                                {"cause", cause}});
  return page.chain.seal();
}

}  // namespace egret::cli
