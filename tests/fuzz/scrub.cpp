// The input is a letter for the filter, one for the framing, the manner of cutting, and a text.
//
// The filter is `s` for the scrubber, or `d` or `r` for a search for leaks that denies or redacts.
// The framing is `w` for WebSocket or `g` for gRPC, where `|` ends a message and `^` a frame; `z`,
// `b` or `s` to compress with zlib, Brotli or zstd; the same in capitals for bytes that claim to be
// compressed; or `t` for none. In the text, `$` and any byte is one spelling of a real value.
// The manner also chooses how long the values are.
#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "proxy/dlp/leak_filter.h"
#include "proxy/scrub/framing.h"
#include "proxy/scrub/text_scrubber.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

using http::Coding;
using policy::Action;

// What a gateway has for one agent, and the spellings of its values.
struct Watched {
  explicit Watched(const std::vector<std::string>& real_values);

  std::vector<std::string> spellings;
  proxy::KnownValues values;
  proxy::PhantomIndex phantoms{{}};
  std::shared_ptr<const Secret> key = std::make_shared<const Secret>("made up");
  policy::Dlp denying{.secrets = {Action::deny}, .pii = {Action::deny}, .key = key};
  policy::Dlp redacting{.secrets = {Action::redact}, .pii = {Action::redact}, .key = key};
  proxy::LeakFinder denier{denying, values, phantoms};
  proxy::LeakFinder redactor{redacting, values, phantoms};
};

Watched::Watched(const std::vector<std::string>& real_values) {
  std::vector<vault::Credential> credentials;
  for (const std::string& value : real_values) {
    std::string percent;
    std::string json;
    for (const char c : value) {
      const std::string code = to_hex({&c, 1});
      percent.append("%").append(code);
      json += is_alnum(c) ? std::string(1, c) : c == '/' ? "\\/" : "\\u00" + to_upper(code);
    }
    spellings.insert(spellings.end(),
                     {value, to_hex(value), to_base64(value), to_base64url("a" + value),
                      to_base64("ab" + value), percent_encode(value), percent, json});
    credentials.push_back(
        {{.name = value.substr(0, 2)}, Secret(value), std::string(value.size(), 'P')});
  }
  values.learn(credentials);
}

// How sparsely text is sampled depends on the shortest value.
const Watched& watched_for(std::size_t manner) {
  const std::string more = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ";
  static const std::array<Watched, 3> all{
      Watched({"madeUpRealKey0123456789", "41made/Up+Key/0123=="}),
      Watched({"madeUpRealKey0123456789" + more, "41made/Up+Key/" + more.substr(14)}),
      Watched({"madeUpRealKey" + more + more, "41made \"Up\" Key/" + more})};
  return all.at(manner / 8 % all.size());
}

std::string with_spellings(std::string_view script, const std::vector<std::string>& spellings) {
  std::string text(take_until(script, '$'));
  while (!script.empty()) {
    text += spellings[take_number(script) % spellings.size()];
    text += take_until(script, '$');
  }
  return text;
}

std::string compressed_by(Coding coding, const std::string& text) {
  std::string out(2 * text.size() + 1000, 0);
  std::size_t size = out.size();
  if (coding == Coding::zstd) {
    size = ZSTD_compress(out.data(), size, text.data(), text.size(), 1);
  } else if (coding == Coding::brotli) {
    BrotliEncoderCompress(1, 16, BROTLI_MODE_GENERIC, text.size(), as_unsigned(text.data()), &size,
                          as_unsigned(out.data()));
  } else {
    compress(as_unsigned(out.data()), &size, as_unsigned(text.data()), text.size());
  }
  return out.substr(0, size);
}

// As much as a client could decode, up to a bound that keeps an input quick.
constexpr std::size_t most_decoded = 65536;

std::string decoded_from(Coding coding, std::string_view bytes) {
  std::string text;
  [[maybe_unused]] const Status ended =
      http::Decoder::of(coding)->decode(bytes, [&text](std::string_view piece) {
        return text.append(piece).size() > most_decoded ? error("it is long") : Status();
      });
  return text;
}

struct Sample {
  Sample(char framing, const std::string& text);

  // What a client reads in `passed`, which is shaped as `wire` is.
  std::string text_in(std::string_view passed) const;

  http::Headers headers;
  http::Extent extent{http::Extent::Kind::open};
  std::optional<Coding> coding;
  std::string wire;
  std::string roles;  // For each byte: `p` in a payload, `e` a message's first, or `f` for framing.
};

Sample::Sample(char framing, const std::string& text) {
  if (to_lower(framing) == 'z') coding = Coding::deflate;
  if (to_lower(framing) == 'b') coding = Coding::brotli;
  if (to_lower(framing) == 's') coding = Coding::zstd;
  if (framing == 'w') extent = {http::Extent::Kind::tunnel};
  if (framing == 'g') headers.add("Content-Type", "application/grpc");
  if (framing != 'w' && framing != 'g') {
    wire = coding && is_lower(framing) ? compressed_by(*coding, text) : text;
    roles.assign(wire.size(), 'p');
    return;
  }
  for (const std::string_view message : split(text, '|')) {
    // A frame also ends after a few bytes, so that values lie across frames.
    std::string_view rest = message;
    for (bool first = true; first || !rest.empty(); first = false) {
      const std::string_view payload =
          take(rest, framing == 'g' ? rest.size() : std::min(rest.find('^'), std::size_t{18}) + 1);
      const std::string header =
          framing == 'g' ? big_endian(payload.size(), 5)
                         : big_endian((first ? 2U : 0U) | (rest.empty() ? 128U : 0U), 1) +
                               big_endian(payload.size(), 1);
      wire.append(header).append(payload);
      roles.append(1, first ? 'e' : 'f').append(header.size() - 1, 'f').append(payload.size(), 'p');
    }
  }
}

std::string Sample::text_in(std::string_view passed) const {
  require(passed.size() <= wire.size(), "nothing is added");
  if (coding) {
    require(wire.starts_with(passed), "compressed bytes pass as they are");
    return decoded_from(*coding, passed);
  }
  std::string text;
  for (std::size_t i = 0; i < passed.size(); ++i) {
    require(roles[i] == 'p' || passed[i] == wire[i], "the framing stays as it is");
    if (roles[i] != 'f') text += roles[i] == 'p' ? passed[i] : '\n';
  }
  return text;
}

std::unique_ptr<proxy::TextFilters> filters_for(char letter, const Watched& watched,
                                                proxy::Findings& findings) {
  static const proxy::Request request;
  if (letter != 'd' && letter != 'r') {
    return std::make_unique<proxy::Scrubbing>(
        proxy::KnownValues::View(watched.values),
        [&findings] { findings.add("credential_in_response"); });
  }
  return std::make_unique<proxy::Screening>(
      proxy::LeakFinder::Search(letter == 'd' ? watched.denier : watched.redactor, request,
                                proxy::LeakFinder::Use::request),
      findings, "body");
}

// What is passed, or nothing if the body is cut off.
std::optional<std::string> filtered(char letter, const Watched& watched, const Sample& sample,
                                    const Pieces& pieces) {
  proxy::Findings findings;
  const auto filters = filters_for(letter, watched, findings);
  auto filter = proxy::filter_within(*filters, sample.headers, sample.extent, sample.coding,
                                     http::WebSocketReader::Sender::server);
  if (!filter) filter = filters->open();
  std::string passed;
  bool whole = true;
  for (std::size_t i = 0; whole && i < pieces.size(); ++i) {
    const auto piece = filter->pass(pieces[i], i + 1 == pieces.size());
    whole = piece.ok();
    if (whole) passed += *piece;
  }
  const std::string text = sample.text_in(passed);
  for (const std::string& spelling : watched.spellings) {
    require(!contains(text, spelling), "no real value passes", text);
  }
  if (!whole) return std::nullopt;
  require(passed.size() == sample.wire.size(), "a body keeps its length");
  require(passed == sample.wire || !findings.names.empty(), "a change is a finding");
  return passed;
}

}  // namespace

bool scrub(std::string_view bytes) {
  const auto letter = static_cast<char>(take_number(bytes));
  const auto framing = static_cast<char>(take_number(bytes));
  const std::size_t manner = take_number(bytes);
  const Watched& watched = watched_for(manner);
  const Sample sample(framing, with_spellings(bytes, watched.spellings));
  if (sample.text_in(sample.wire).size() > most_decoded) return false;
  const auto passed = filtered(letter, watched, sample, {sample.wire});
  const auto in_pieces = filtered(letter, watched, sample, cut(sample.wire, manner));
  if (letter != 'd' && letter != 'r') {
    require_same(passed.value_or("!"), in_pieces.value_or("!"), "cutting changes nothing");
  } else if (in_pieces) {
    // A piece may end in what looks like personal data, though the rest would show that it is not.
    require(passed.has_value(), "cutting lets nothing past a refusal", *in_pieces);
    for (std::size_t i = 0; i < passed->size(); ++i) {
      if ((*in_pieces)[i] == '*' || (*in_pieces)[i] == (*passed)[i]) continue;
      require_same(*passed, *in_pieces, "cutting lets nothing past a redaction");
    }
  }
  return passed.has_value();
}

}  // namespace egret::fuzz
