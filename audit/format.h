// The bytes of a chain, as docs/proof.md promises them. Every line is
//
//   {"seq":N,"time":"T","event":"E",...,"hash":"H"}
//
// where H is the SHA-256, in hex, of the line before's H followed by this line up to `,"hash"`.
// A signed line has `,"signature":"S"` just before that, and S covers the same bytes up to itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "audit/event.h"
#include "audit/record.h"
#include "audit/signing_key.h"
#include "audit/timestamp.h"
#include "base/json_writer.h"
#include "base/result.h"

namespace egret::audit {

inline constexpr std::int64_t format_version = 2;
inline constexpr std::size_t hash_size = 64;
inline constexpr std::size_t max_line_size = std::size_t{4} << 20;

// The most records that a signed chain has in a row without a signature.
inline constexpr Sequence max_unsigned_records = 1000;

// In the state folder, and then in that one.
inline constexpr std::string_view log_folder_name = "audit";
inline constexpr std::string_view ledger_name = "ledger.jsonl";
inline constexpr std::string_view ledger_head_name = "ledger.head";

// Where the log's folder keeps the text of the policy that has this digest.
std::string policy_text_name(std::string_view digest);

bool is_lower_hex(std::string_view text);

// The events that give a chain its shape.
namespace events {
inline constexpr std::string_view chain_header = "chain";
inline constexpr std::string_view request = "request";
inline constexpr std::string_view connect = "connect";
inline constexpr std::string_view outcome = "outcome";
inline constexpr std::string_view checkpoint = "checkpoint";
inline constexpr std::string_view seal = "seal";
inline constexpr std::string_view ledger_header = "ledger";
inline constexpr std::string_view chain_started = "chain_started";
inline constexpr std::string_view chain_sealed = "chain_sealed";
inline constexpr std::string_view head_lost = "head_lost";
inline constexpr std::string_view chain_continued = "chain_continued";
inline constexpr std::string_view chain_pruned = "chain_pruned";
inline constexpr std::string_view signing_began = "signing_began";
inline constexpr std::string_view head = "head";
inline constexpr std::string_view bundle = "bundle";

// Whether a record of a chain tells nothing of the run.
constexpr bool only_shapes_chain(std::string_view event) {
  return event == chain_header || event == checkpoint || event == seal;
}
}  // namespace events

// A record's place in its chain. By default, the place before the first record.
struct Link {
  Sequence sequence = 0;
  std::string hash = std::string(hash_size, '0');

  bool operator==(const Link&) const = default;
};

// The parts that every line has, found without parsing the JSON between them. Views of the line.
struct Frame {
  Sequence sequence = 0;
  std::string_view time;
  std::string_view event;
  std::string_view hashed;  // The bytes that the hash covers.
  std::string_view hash;

  // `line` is without its newline.
  static std::optional<Frame> of(std::string_view line);

  Link link() const { return {sequence, std::string(hash)}; }
  bool hash_follows(const Link& previous) const;
  bool has_signature() const;
  bool signed_by(std::string_view public_key, std::string_view previous_hash) const;
};

// Whether `text` could be the start of the line of record `sequence`.
bool could_begin_line(std::string_view text, Sequence sequence);

// Makes the lines of one chain, in order.
class LineMaker {
 public:
  explicit LineMaker(Link previous = {}) : head_(std::move(previous)) {}

  // Starts the next record. Add its members, leave the object open, and call finish().
  JsonWriter begin(std::string_view event);

  // Appends the whole line to `out`.
  void finish(std::string& out);
  void finish_signed(const SigningKey& key, std::string& out);

  const Link& head() const { return head_; }

 private:
  Link head_;
  std::string draft_;  // The previous hash, and then the line so far: what is hashed.
  TimestampFormatter clock_;
};

// Fails if `header`, the first line of the file `shown_as`, is from a later format than this one.
Status refuse_newer_format(std::string_view header, std::string_view shown_as);

// A signed line that stands alone, such as a head. Fails unless it is an `event` in a known format,
// signed by the `key` that it names.
Result<Event> read_statement(std::string_view line, std::string_view event);

}  // namespace egret::audit
