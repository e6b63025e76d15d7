#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/destination.h"
#include "base/result.h"
#include "config/node.h"
#include "policy/effect.h"
#include "policy/host_pattern.h"
#include "policy/methods.h"
#include "policy/path_pattern.h"

namespace egret::policy {

inline constexpr std::size_t max_rule_bytes = 2048;

// How traffic is carried: as HTTP that the gateway reads, or as bytes that it does not.
enum class Carriage { http, tcp, passthrough };

constexpr std::string_view name_of(Carriage carriage) {
  return carriage == Carriage::http ? "http" : carriage == Carriage::tcp ? "tcp" : "passthrough";
}

// The facts about a request that rules can see.
struct Query {
  std::string_view method;  // As sent, or WEBSOCKET for an upgrade.
  const Destination& destination;
  std::string_view path;               // As sent, without the query. Starts with `/`, or is `*`.
  Carriage carriage = Carriage::http;  // A tunnel has no method or path.
};

// `[METHODS ][http://]HOST[:PORT][/PATH]`, `tcp:HOST:PORT` or `passthrough:HOST[:PORT]`, or the
// long form of one of these.
class Rule {
 public:
  static Result<Rule> parse(std::string_view text, Effect effect);

  // Either form. A long one with several paths is one rule for each.
  static Result<std::vector<Rule>> read(const config::Node& node, Effect effect);

  // For a deep rule's long form: the checking of its keys, and the reading of its plain part.
  static Status expect_keys_of_long_form(const config::Node& node);
  static Result<std::vector<Rule>> read_places(const config::Node& node, Effect effect);

  // The same rule as a place of the deep rule that has this text and position.
  Rule labelled(std::string text, std::string_view position) const;

  // The rule in its canonical short form, which parse() reads as the same rule.
  const std::string& text() const { return text_; }

  // Where it was written, as `egret.yaml:7:5`. Empty if it came from no file.
  const std::string& position() const { return position_; }

  // The preset that it is part of, or empty.
  const std::string& preset() const { return preset_; }
  Rule from_preset(std::string_view name, std::string_view position) const;

  Carriage carriage() const { return carriage_; }
  const Methods& methods() const { return methods_; }
  std::optional<Scheme> scheme() const { return scheme_; }  // Nothing means both.
  const HostPattern& host() const { return host_; }
  const PathPattern& path() const { return path_; }
  std::optional<std::uint16_t> port() const { return port_; }  // Nothing means every port.

  bool covers(const Destination& destination) const;
  bool covers_method(std::string_view method) const {
    return carriage_ == Carriage::http && methods_.cover(method, effect_);
  }

 private:
  explicit Rule(Effect effect) : effect_(effect) {}

  static Result<Rule> parse_tunnel(Carriage carriage, std::string_view authority, Effect effect);
  Status parse_target(std::string_view target);
  Status parse_authority(std::string_view authority);
  std::string canonical_text() const;

  Effect effect_;
  Carriage carriage_ = Carriage::http;
  Methods methods_;
  std::optional<Scheme> scheme_;  // Nothing means both.
  HostPattern host_;
  std::optional<std::uint16_t> port_;
  PathPattern path_;
  std::string text_;
  std::string position_;
  std::string preset_;
};

}  // namespace egret::policy
