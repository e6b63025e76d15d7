#include "cli/sharing/includes.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/crypto.h"
#include "base/text.h"
#include "cli/policy_reader.h"
#include "config/text_encoding.h"

namespace egret::cli {
namespace {

constexpr auto rule_file_keys =
    std::to_array<std::string_view>({"version", "include", "allow", "ask", "deny", "quiet"});

// Goes by the text, since it must also know a file of rules that is not valid YAML.
bool seems_to_hold_rules(std::string_view bytes) {
  const std::string text = config::to_utf8(bytes);
  return std::ranges::any_of(config::lines_of(text), [](std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t{\"'"), line.size()));
    const auto is_first = [word = line.substr(0, line.find_first_of(":\"' "))](auto key) {
      return key != "version" && iequals(key, word);
    };
    return contains(line, ":") && std::ranges::any_of(rule_file_keys, is_first);
  });
}

// A key is quoted only if it is nearly one of ours.
Status check_rule_file_keys(const config::Node& root) {
  EGRET_TRY(check_policy_version(root));
  if (root.is_map()) {
    EGRET_ASSIGN(const auto entries, root.entries());
    for (const config::Entry& entry : entries) {
      const std::string key = to_lower(entry.name);
      if (std::ranges::count(rule_file_keys, key) > 0 || nearest(key, rule_file_keys)) continue;
      return entry.key.error(
          fmt::format("an included file holds only rules, so move this to the policy; the keys "
                      "here are {}",
                      fmt::join(rule_file_keys, ", ")));
    }
  }
  return root.expect_keys({"version", "include", "allow", "ask", "deny", "quiet"});
}

// An untrusted policy can name any file, and an error must not tell what is in that.
Result<config::Node> parse_rule_file(std::string_view bytes, const Path& file,
                                     const config::Node& item, const std::string& name) {
  // A download that failed must not pass for a list with no `deny` rule in it.
  if (trim(config::to_utf8(bytes)).empty())
    return item.error(
        fmt::format("{} is empty; if it has no rules yet, write `version: 1` in it", name));
  auto root = config::parse_document(bytes, file, name);
  const Status fits = root ? check_rule_file_keys(*root) : root.error();
  if (fits) return root;
  if (seems_to_hold_rules(bytes)) return fits.error();
  return item.error(
      fmt::format("{} is not a file of rules: no line of it starts with allow:, ask:, deny:, "
                  "quiet: or include:",
                  name));
}

std::string list_of_digests(const trust::Snapshot& snapshot) {
  std::string text = "# egret-policy-files 1\n";
  for (const trust::FileDigest& file : snapshot.files) {
    if (file.path == snapshot.path() || snapshot.included.contains(file.path))
      text += fmt::format("- {}\n", file.sha256);
  }
  return text;
}

// Like rates share one count, on which a request would be entered twice.
void drop_repeated_rates(std::vector<policy::Rate>& rates) {
  std::set<std::pair<std::string, std::string>> seen;
  std::erase_if(rates, [&seen](const policy::Rate& rate) {
    return !rate.deep_rule && !seen.emplace(rate.subject, rate.cap.text).second;
  });
}

class IncludeReader {
 public:
  IncludeReader(PolicyFile& policy, const Vetting& vet)
      : policy_(policy), vet_(vet), open_files_{*policy.path} {}

  // NOLINTNEXTLINE(misc-no-recursion): the depth is limited.
  Status follow(const config::Node& list) {
    if (list.is_blank()) return {};
    EGRET_ASSIGN(const auto items, list.items());
    for (const config::Node& item : items) EGRET_TRY(include(item));
    return {};
  }

  std::vector<config::Node> documents;

 private:
  // NOLINTNEXTLINE(misc-no-recursion)
  Status include(const config::Node& item) {
    EGRET_ASSIGN(const Path path, path_in(item));
    const std::string name = shown_path(path);
    std::error_code failure;
    const Path real = std::filesystem::canonical(path.parent_path(), failure) / path.filename();
    if (failure) return item.error(errno_error(failure.value(), "cannot read " + name).message);
    EGRET_TRY(refuse_cycle(item, real));
    if (policy_.snapshot.included.contains(path)) return {};

    // Each path is trusted on its own, or a link to one file could take another's rules away.
    EGRET_ASSIGN(const std::string bytes, read_within_limits(item, path));
    const std::string digest = sha256(bytes).hex();
    policy_.files.push_back(path);
    policy_.snapshot.files.push_back({path, digest});
    policy_.snapshot.included[path] = bytes;
    if (vet_) EGRET_TRY(vet_(policy_));

    EGRET_ASSIGN(const config::Node root, parse_rule_file(bytes, real, item, name));
    if (digests_.insert(digest).second) {
      EGRET_TRY(policy_.policy.add_rules(root));
      std::ranges::move(warn_of_typed_secrets(bytes, name), std::back_inserter(policy_.warnings));
      documents.push_back(root);
    }
    open_files_.push_back(real);
    EGRET_TRY(follow(root["include"]));
    open_files_.pop_back();
    return {};
  }

  static Result<Path> path_in(const config::Node& item) {
    EGRET_ASSIGN(Path path, item.path());
    const std::string written = *item.text();
    if (contains(written, "://"))
      return item.error("egret fetches no rules; save the file on this machine, and name its path");
    if (contains(written, "*")) return item.error("`include` takes no pattern; list each file");
    return path;
  }

  Status refuse_cycle(const config::Node& item, const Path& real) const {
    const auto start = std::ranges::find(open_files_, real);
    if (start == open_files_.end()) return {};
    std::string circle;
    for (auto file = start; file != open_files_.end(); ++file) circle += shown_path(*file) + " -> ";
    return item.error(
        fmt::format("the includes form a cycle: {}{}; remove one", circle, shown_path(real)));
  }

  Result<std::string> read_within_limits(const config::Node& item, const Path& path) {
    if (open_files_.size() > max_include_depth)
      return item.error(fmt::format("includes can be nested {} deep at most", max_include_depth));
    if (policy_.snapshot.included.size() == max_included_files)
      return item.error(fmt::format("a policy can include {} files at most", max_included_files));
    auto bytes = read_policy_bytes(path);
    if (!bytes) return item.error(bytes.error().message);
    size_ += bytes->size();
    if (size_ <= max_included_bytes) return bytes;
    return item.error(
        fmt::format("included files can come to {} MiB at most", max_included_bytes >> 20));
  }

  PolicyFile& policy_;
  const Vetting& vet_;
  std::vector<Path> open_files_;  // From the policy down, with no link in their folders.
  std::set<std::string> digests_;
  std::size_t size_ = 0;
};

}  // namespace

Result<std::vector<config::Node>> read_includes(PolicyFile& policy, const Vetting& vet) {
  IncludeReader reader(policy, vet);
  EGRET_TRY(reader.follow(policy.document["include"]));
  if (!reader.documents.empty()) {
    drop_repeated_rates(policy.policy.rates);
    policy.digest = sha256(list_of_digests(policy.snapshot)).hex();
  }
  return std::move(reader.documents);
}

std::map<std::string, std::string> texts_of_policy(const PolicyFile& policy) {
  if (!policy.path) return {};
  const trust::Snapshot& snapshot = policy.snapshot;
  std::map<std::string, std::string> texts{{snapshot.files.front().sha256, snapshot.bytes}};
  for (const auto& entry : snapshot.included) texts[sha256(entry.second).hex()] = entry.second;
  if (!snapshot.included.empty()) texts[policy.digest] = list_of_digests(snapshot);
  return texts;
}

}  // namespace egret::cli
