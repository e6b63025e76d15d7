// The input is `w` and a request's path, query and findings, divided by `|`, in which `$` is a real
// value. Or it is `d`, two bytes of a place in a chain, one of how much to take out there, and what
// to put in. Or it is `l` and a line of a log, or `t` and a time or a duration.
#include <sys/mman.h>
#include <unistd.h>

#include "audit/chain_walk.h"
#include "audit/record_encoder.h"
#include "audit/time_range.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

constexpr std::string_view concealed_value = "madeUp/Real+Key0123456789";

std::string with_real_value(std::string_view script) {
  std::string text;
  for (const char& c : script) text += c == '$' ? concealed_value : std::string_view(&c, 1);
  return text;
}

// What a reader gets back: a byte that is not UTF-8 has become `\xNN`.
std::string as_recorded(std::string_view text) {
  std::string recorded;
  while (!text.empty()) {
    const std::size_t size = utf8_length(text);
    recorded += size > 0 ? std::string(take(text, size)) : "\\x" + to_hex(take(text, 1));
  }
  return recorded;
}

bool check_written_record(std::string_view script) {
  const std::string path = with_real_value(take_until(script, '|'));
  const std::string query = with_real_value(take_until(script, '|'));
  std::vector<std::string> findings;
  while (!script.empty()) findings.push_back(with_real_value(take_until(script, '|')));
  audit::RecordEncoder encoder("run", "agent");
  encoder.concealer().add("KEY", Secret(concealed_value));
  std::string line;
  encoder.encode(audit::RequestRecord{.path = path, .query = query, .findings = findings}, line);

  require(line.ends_with('\n') && std::ranges::count_if(line, is_control) == 1,
          "a record is one line", line);
  line.pop_back();
  const auto frame = audit::Frame::of(line);
  require(frame && frame->link() == encoder.head() && frame->hash_follows({}) &&
              !frame->has_signature(),
          "a record has its frame and its hash", line);
  const auto event = audit::Event::parse(line);
  require(event && event->text("decision") == "deny" && event->text("hash") == frame->hash,
          "no text changes another field", line);
  require(!contains(percent_decode(line), concealed_value), "no record holds a real value", line);
  if (contains(line, audit::concealed_marker) || event->find("truncated") != nullptr) return false;
  require_same(event->text("path"), as_recorded(path), "a path is read back the same");
  require_same(event->text("query"), as_recorded(query), "a query is read back the same");
  require(event->texts("findings").size() == findings.size(), "each finding is read back");
  return true;
}

// Each line has the same time, so that an input does the same in every run.
std::string sealed_chain() {
  std::string chain;
  std::string hash(audit::hash_size, '0');
  int sequence = 0;
  for (const std::string_view event : {"chain", "request", "outcome", "seal"}) {
    const std::string start =
        fmt::format(R"({{"seq":{},"time":"2026-01-31T23:59:59.000000Z","event":"{}","run":"a")",
                    ++sequence, event);
    hash = sha256(hash.append(start)).hex();
    chain += fmt::format(R"({},"hash":"{}"}})", start, hash) + "\n";
  }
  return chain;
}

bool check_damaged_chain(std::string_view bytes) {
  static const std::string whole = sealed_chain();
  const std::size_t place = take_number(bytes, 2) % (whole.size() + 1);
  const std::size_t taken = take_number(bytes);
  const std::string text = std::string(whole).replace(place, taken, bytes);
  const Fd memory(::memfd_create("chain", 0));
  require(::write(memory.get(), text.data(), text.size()) == std::ssize(text),
          "the file is written");
  const auto file = audit::LogFile::open(fmt::format("/proc/self/fd/{}", memory.get()));
  require(file.ok(), "the file opens");

  std::string vouched;
  const auto walk =
      audit::walk_chain(*file, {}, [&](const audit::Frame&, std::string_view line, bool good) {
        if (good) vouched.append(line) += '\n';
      });
  require(walk && whole.starts_with(vouched), "only records that were written are good", vouched);
  const bool intact = walk->sealed && !walk->damage;
  require(intact == (text == whole), "a chain is intact if and only if it is unchanged", text);
  require(!whole.starts_with(text) || !walk->damage, "a crash is not taken for damage", text);
  return intact;
}

bool check_read_line(std::string_view line) {
  if (const auto frame = audit::Frame::of(line)) {
    require(line.starts_with(frame->hashed) && frame->hash.size() == audit::hash_size &&
                !frame->signed_by(std::string(audit::public_key_size, 'a'), frame->hash),
            "a frame lies within its line");
  }
  const auto event = audit::Event::parse(line);
  if (!event) return false;
  const auto again = audit::Event::parse(event->json());
  require(again && again->members().size() == event->members().size(),
          "an event that is written is read back", event->json());
  for (const auto& [name, value] : event->members()) {
    require(again->text(name) == event->text(name) &&
                std::ranges::equal(again->texts(name), event->texts(name)) &&
                (!event->number(name) || again->number(name) == event->number(name)),
            "each member is read back the same", name);
  }
  return true;
}

bool check_typed_time(std::string_view text) {
  const audit::Time now = std::chrono::sys_days(std::chrono::year(2026) / 1 / 31);
  if (const auto length = parse_duration(text)) {
    require(length->count() >= 0 && *length <= std::chrono::years(100),
            "a duration is in its bounds");
  }
  const auto range = audit::parse_time(text, now);
  if (!range) return false;
  const std::string stamp = audit::timestamp(range->first);
  const auto again = audit::parse_time(stamp, now);
  require(again && audit::timestamp(again->first) == stamp, "a timestamp is read back the same",
          stamp);
  return true;
}

}  // namespace

bool records(std::string_view bytes) {
  switch (take_number(bytes)) {
    case 'w': return check_written_record(bytes);
    case 'd': return check_damaged_chain(bytes);
    case 't': return check_typed_time(bytes);
    default: return check_read_line(bytes);
  }
}

}  // namespace egret::fuzz
