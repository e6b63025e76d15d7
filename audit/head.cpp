#include "audit/head.h"

#include "audit/event.h"
#include "audit/own_log.h"
#include "base/text.h"

namespace egret::audit {

Result<Head> Head::parse(std::string_view line) {
  EGRET_ASSIGN(const Event fields, read_statement(line, events::head));
  Head head{std::string(fields.text("key")),
            {static_cast<Sequence>(fields.number("records").value_or(0)),
             std::string(fields.text("head"))}};
  for (const std::string& chain : fields.texts("chains")) {
    const auto words = split(chain, ' ');
    const auto sequence = words.size() == 3 ? parse_number<Sequence>(words[1]) : std::nullopt;
    if (!sequence) return error("it names a chain in a way that this egret does not know");
    head.chains[std::string(words[0])] = {*sequence, std::string(words[2])};
  }
  return head;
}

Result<std::string> make_head(const Path& state_folder) {
  EGRET_ASSIGN(const OwnLog log, OwnLog::open(state_folder, Hold::reading));
  EGRET_TRY(log.require_whole_ledger());
  std::vector<std::string> chains;
  for (const auto& [name, listing] : log.ledger.listings) {
    if (listing.end || !log.ledger.has_file(name)) continue;
    EGRET_ASSIGN(const auto file, LogFile::open(log.folder / name));
    // Or a power loss could take a record that the head names.
    if (file.live()) EGRET_TRY(file.sync());
    EGRET_ASSIGN(const std::string last, file.last_line());
    if (const auto frame = Frame::of(last)) {
      chains.push_back(fmt::format("{} {} {}", name, frame->sequence, frame->hash));
    }
  }
  LineMaker maker;
  auto json = maker.begin(events::head);
  json.number("version", format_version).text("key", log.key.public_key());
  json.number("records", log.ledger.head.sequence).text("head", log.ledger.head.hash);
  json.texts("chains", chains);
  std::string line;
  maker.finish_signed(log.key, line);
  line.pop_back();
  return line;
}

}  // namespace egret::audit
