// What a request does, beyond its host, method and path. One request may do several things.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace boost::json {
class value;
}  // namespace boost::json

namespace egret::policy {

// What a request must be read as, to find its acts.
enum class Subject : std::uint8_t { git, mcp, graphql, model, provider_tool };

class Subjects {
 public:
  void add(Subject subject) { bits_ |= bit(subject); }
  void add(Subjects others) { bits_ |= others.bits_; }
  bool has(Subject subject) const { return (bits_ & bit(subject)) != 0; }
  bool empty() const { return bits_ == 0; }

 private:
  static unsigned bit(Subject subject) { return 1U << static_cast<unsigned>(subject); }
  unsigned bits_ = 0;
};

inline constexpr std::size_t max_acts = 20'000;  // In one request.
inline constexpr std::size_t max_act_name_bytes = 4096;
inline constexpr std::size_t max_act_names_bytes = std::size_t{4} << 20;  // All together.

struct Act {
  enum class Kind : std::uint8_t {
    fetch,  // Whatever only reads a repository. It has no name.
    push,   // These three are named by a ref. An upload may have none.
    delete_ref,
    lfs_upload,
    session,  // An MCP message that calls on nothing, named by its method if it has one.
    tool,
    resource,
    prompt,
    extension,  // An MCP method that egret does not know. No rule can name one.
    query,      // These three are named by a top-level field.
    mutation,
    subscription,
    model,
    provider_tool,  // web_search, web_fetch or mcp.
  };

  Kind kind = Kind::fetch;
  std::string name;
  const boost::json::value* arguments = nullptr;  // A tool's, while its message is being judged.
  std::size_t times = 1;                          // In a ruling: how often the request does it.

  Subject subject() const;

  // Whether any `allow` rule about its endpoint allows it.
  bool comes_with_endpoint() const { return kind == Kind::fetch || kind == Kind::session; }

  // As the log has it: `fetch`, `push:refs/heads/main`, `tool:read_file`.
  std::string text() const;
  static std::optional<Act> parse(std::string_view text);

  // For a sentence: `the tool read_file`.
  std::string phrase() const;
};

// `git`, `mcp` or `graphql`: the key of a rule about such an endpoint. Empty for the others.
std::string_view key_of(Subject subject);

// The key under which a rule names acts of this kind, such as `tools`. Empty if there is none.
std::string_view key_of(Act::Kind kind);
std::optional<Act::Kind> kind_named_under(std::string_view key);

}  // namespace egret::policy
