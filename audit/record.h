// What the gateway tells the log. The fields are views: they need only last for the call.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace egret::audit {

// A position in a chain. An outcome names its request by it.
using Sequence = std::uint64_t;

// Where a finding was, and enough to tell which secret it is. Never its text.
struct FindingDetail {
  std::string name;
  std::string kind;
  std::string place;
  std::string fingerprint;
  std::string action;

  bool operator==(const FindingDetail&) const = default;
};

// What a rule has had recorded of one body. Each is empty if it has not.
struct BodyRecord {
  std::string sha256;
  std::string text;
};

// A request's intent: written before its first byte leaves, or before it is refused.
struct RequestRecord {
  bool allowed = false;
  std::string_view rule;      // The rule behind the decision, if any.
  std::string_view preset;    // The preset that the rule is part of, if any.
  std::string_view reason;    // Why it was denied: the `Egret-Denied` word.
  std::string_view detail;    // A sentence about the denial, for people.
  std::string_view protocol;  // Only for a tunnel, whose event is `connect`: tcp or passthrough.
  std::string_view method;
  std::string_view scheme;
  std::string_view host;
  std::uint16_t port = 0;
  std::string_view path;
  std::string_view query;    // Without the `?`.
  std::string_view client;   // The client's address and port.
  std::string_view address;  // The vetted address that is dialled first.
  std::span<const std::string> credentials;
  std::span<const std::string> findings;
  int status = 0;  // For a denial, which has no outcome record: the status that the client gets.
  std::span<const FindingDetail> finding_details;
  std::string_view approval;  // The id of the approval that it was held for, or that covers it.
  std::span<const std::string> acts;           // What it does, such as `tool:read_file`.
  bool observed = false;                       // Only `mode: observe` allows it.
  std::span<const std::string> other_methods;  // From headers that override the method.
};

// What a model's reply used. A count that the origin did not report is absent.
struct UsageRecord {
  std::string model;
  std::optional<std::uint64_t> tokens_in;
  std::optional<std::uint64_t> tokens_out;
  std::uint64_t tokens_estimated = 0;  // What was charged in the place of absent counts.
};

enum class Outcome { complete, cancelled, cut_off, failed };

constexpr std::string_view name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::complete: return "complete";
    case Outcome::cancelled: return "cancelled";
    case Outcome::cut_off: return "cut_off";
    case Outcome::failed: break;
  }
  return "failed";
}

// How an allowed request ended.
struct OutcomeRecord {
  Sequence request = 0;
  Outcome outcome = Outcome::failed;
  int status = 0;               // What the client got; 0 if it got nothing.
  std::uint64_t bytes_out = 0;  // Body bytes to the origin,
  std::uint64_t bytes_in = 0;   // and from it.
  std::uint64_t duration_ms = 0;
  std::string_view error;                 // The cause, unless it is complete.
  std::span<const std::string> findings;  // Those that came too late for the intent.
  std::span<const FindingDetail> finding_details;
  const BodyRecord* body_out = nullptr;
  const BodyRecord* body_in = nullptr;
  std::string_view reason;  // If a stage refused the rest of it: the `Egret-Denied` word.
  const UsageRecord* usage = nullptr;
  std::span<const std::string> acts;  // These two are for a WebSocket's messages.
  bool observed = false;
};

// One field of any other event.
struct Field {
  std::string_view name;
  std::variant<std::string_view, std::int64_t, bool, std::span<const std::string>> value;
};

// Such an event, if it may have findings.
struct FindingRecord {
  std::string_view event;
  std::initializer_list<Field> fields;
  std::span<const std::string> findings;
  std::span<const FindingDetail> finding_details;
};

}  // namespace egret::audit
