#include "audit/format.h"

#include "audit/event.h"
#include "base/crypto.h"
#include "base/text.h"

namespace egret::audit {
namespace {

constexpr std::string_view before_hash = R"(,"hash":")";
constexpr std::string_view after_hash = R"("})";
constexpr std::size_t tail_size = before_hash.size() + hash_size + after_hash.size();

constexpr std::string_view before_signature = R"(,"signature":")";
constexpr std::size_t signature_member_size = before_signature.size() + signature_size + 1;
constexpr std::string_view signature_context = "egret-audit-2\n";

// Takes `opening` off the front of `text`, and then everything up to `end`, which it returns.
std::optional<std::string_view> take_member(std::string_view& text, std::string_view opening,
                                            char end) {
  if (!text.starts_with(opening)) return std::nullopt;
  const auto stop = text.find(end, opening.size());
  if (stop == std::string_view::npos) return std::nullopt;
  const auto value = text.substr(opening.size(), stop - opening.size());
  text.remove_prefix(stop);
  return value;
}

void write_hash(std::string_view bytes, std::string& hex) {
  constexpr std::string_view digits = "0123456789abcdef";
  hex.resize(hash_size);
  char* out = hex.data();
  for (const char byte : sha256(bytes).bytes) {
    *out++ = digits[static_cast<unsigned char>(byte) >> 4];
    *out++ = digits[static_cast<unsigned char>(byte) & 15];
  }
}

}  // namespace

std::optional<Frame> Frame::of(std::string_view line) {
  if (line.size() < tail_size) return std::nullopt;
  const auto hashed = line.substr(0, line.size() - tail_size);
  const auto tail = line.substr(hashed.size());
  if (!tail.starts_with(before_hash) || !tail.ends_with(after_hash)) return std::nullopt;

  auto rest = hashed;
  const auto digits = take_member(rest, R"({"seq":)", ',');
  const auto time = take_member(rest, R"(,"time":")", '"');
  const auto event = take_member(rest, R"(","event":")", '"');
  const auto sequence = digits ? parse_number<Sequence>(*digits) : std::nullopt;
  if (!sequence || !time || time->size() != timestamp_size || !event) return std::nullopt;
  return Frame{*sequence, *time, *event, hashed, tail.substr(before_hash.size(), hash_size)};
}

bool Frame::hash_follows(const Link& previous) const {
  thread_local std::string bytes;
  thread_local std::string expected;
  write_hash(bytes.assign(previous.hash).append(hashed), expected);
  return hash == expected;
}

bool Frame::has_signature() const {
  return hashed.size() > signature_member_size && hashed.ends_with('"') &&
         hashed.substr(hashed.size() - signature_member_size).starts_with(before_signature);
}

bool Frame::signed_by(std::string_view public_key, std::string_view previous_hash) const {
  if (!has_signature()) return false;
  const auto covered = hashed.substr(0, hashed.size() - signature_member_size);
  return signature_holds(public_key,
                         fmt::format("{}{}{}", signature_context, previous_hash, covered),
                         hashed.substr(covered.size() + before_signature.size(), signature_size));
}

std::string policy_text_name(std::string_view digest) {
  return fmt::format("policies/{}.yaml", digest);
}

bool is_lower_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool could_begin_line(std::string_view text, Sequence sequence) {
  const std::string opening = fmt::format(R"({{"seq":{},"time":")", sequence);
  if (!text.starts_with(opening)) return opening.starts_with(text);
  const auto tail = text.find(before_hash);
  return tail == std::string_view::npos || text.size() <= tail + tail_size;
}

JsonWriter LineMaker::begin(std::string_view event) {
  draft_ = head_.hash;
  JsonWriter json(draft_);
  json.number("seq", head_.sequence + 1);
  json.text("time", clock_.format(current_time())).text("event", event);
  return json;
}

void LineMaker::finish(std::string& out) {
  write_hash(draft_, head_.hash);
  ++head_.sequence;
  out.append(draft_, hash_size).append(before_hash).append(head_.hash).append(after_hash) += '\n';
}

void LineMaker::finish_signed(const SigningKey& key, std::string& out) {
  const std::string signature = key.sign(std::string(signature_context) + draft_);
  draft_.append(before_signature).append(signature) += '"';
  finish(out);
}

Status refuse_newer_format(std::string_view header, std::string_view shown_as) {
  // A header that fails its hash is damage, whatever version it claims.
  const auto frame = Frame::of(header);
  const auto fields = frame && frame->hash_follows({}) ? Event::parse(header) : std::nullopt;
  const auto version = fields ? fields->number("version") : std::nullopt;
  if (!version || *version <= format_version) return {};
  return error(
      "{} is in version {} of the log format, and this egret knows version {}; upgrade egret",
      shown_as, *version, format_version);
}

Result<Event> read_statement(std::string_view line, std::string_view event) {
  line = trim(line);
  const auto frame = Frame::of(line);
  auto fields = Event::parse(line);
  if (!frame || !fields || frame->event != event) return error("it is not an egret {}", event);
  EGRET_TRY(refuse_newer_format(line, "it"));
  if (!frame->hash_follows({}) || !frame->signed_by(fields->text("key"), Link().hash)) {
    return error("it does not match its signature");
  }
  return std::move(*fields);
}

}  // namespace egret::audit
