#include "policy/deep/act.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"

namespace egret::policy {
namespace {

struct ActTraits {
  Act::Kind kind;
  Subject subject;
  std::string_view word;
  std::string_view key;
  std::string_view phrase;
};

// In the order of the kinds.
constexpr std::array<ActTraits, 14> act_traits{{
    {Act::Kind::fetch, Subject::git, "fetch", "", "a fetch"},
    {Act::Kind::push, Subject::git, "push", "push", "a push to"},
    {Act::Kind::delete_ref, Subject::git, "delete", "delete", "deleting"},
    {Act::Kind::lfs_upload, Subject::git, "lfs_upload", "", "an LFS upload"},
    {Act::Kind::session, Subject::mcp, "mcp", "", "the MCP message"},
    {Act::Kind::tool, Subject::mcp, "tool", "tools", "this call to the tool"},
    {Act::Kind::resource, Subject::mcp, "resource", "resources", "the resource"},
    {Act::Kind::prompt, Subject::mcp, "prompt", "prompts", "the prompt"},
    {Act::Kind::extension, Subject::mcp, "mcp_extension", "", "the unknown MCP method"},
    {Act::Kind::query, Subject::graphql, "query", "queries", "the query"},
    {Act::Kind::mutation, Subject::graphql, "mutation", "mutations", "the mutation"},
    {Act::Kind::subscription, Subject::graphql, "subscription", "subscriptions",
     "the subscription"},
    {Act::Kind::model, Subject::model, "model", "models", "the model"},
    {Act::Kind::provider_tool, Subject::provider_tool, "provider_tool", "provider_tools",
     "the provider's own tool"},
}};

const ActTraits& traits_of(Act::Kind kind) { return act_traits.at(static_cast<std::size_t>(kind)); }

}  // namespace

Subject Act::subject() const { return traits_of(kind).subject; }

std::string Act::text() const {
  return fmt::format("{}{}{}", traits_of(kind).word, name.empty() ? "" : ":", name);
}

std::optional<Act> Act::parse(std::string_view text) {
  const std::string_view word = text.substr(0, text.find(':'));
  for (const ActTraits& traits : act_traits) {
    if (traits.word == word)
      return Act{traits.kind, std::string(text.substr(std::min(word.size() + 1, text.size())))};
  }
  return std::nullopt;
}

std::string Act::phrase() const {
  if (kind == Kind::model && name.empty()) return "a call that names no model";
  const std::string_view link = name.empty() ? "" : kind == Kind::lfs_upload ? " for " : " ";
  return fmt::format("{}{}{}", traits_of(kind).phrase, link, name);
}

std::string_view key_of(Subject subject) {
  switch (subject) {
    case Subject::git: return "git";
    case Subject::mcp: return "mcp";
    case Subject::graphql: return "graphql";
    default: return "";
  }
}

std::string_view key_of(Act::Kind kind) { return traits_of(kind).key; }

std::optional<Act::Kind> kind_named_under(std::string_view key) {
  for (const ActTraits& traits : act_traits) {
    if (!key.empty() && iequals(traits.key, key)) return traits.kind;
  }
  return std::nullopt;
}

}  // namespace egret::policy
