#include "audit/ledger_check.h"

#include <algorithm>
#include <set>

#include "audit/chain_parts.h"
#include "audit/event.h"
#include "audit/ledger.h"
#include "audit/signed_walk.h"

namespace egret::audit {
namespace {

// The first entry of each kind stands, so that adding one cannot bless a rewritten chain.
void note_listing(const Event& entry, bool is_signed, std::map<std::string, Listing>& listings) {
  const std::string_view event = entry.text("event");
  const bool starts = event == events::chain_started || event == events::chain_continued;
  if (!starts && event != events::chain_sealed && event != events::chain_pruned) return;
  const Link link{static_cast<Sequence>(entry.number("records").value_or(0)),
                  std::string(entry.text("head"))};
  const auto end = [&](Listing& ended, const Link& last) {
    if (ended.end) return;
    ended.end = last;
    ended.rotated = starts;
    ended.ended_at = entry.text("time");
  };

  Listing& listing = listings[std::string(entry.text("file"))];
  listing.run = entry.text("run");
  if (event == events::chain_sealed) end(listing, link);
  if (event == events::chain_pruned && is_signed && !listing.pruned) listing.pruned = link;
  if (!starts || listing.start) return;
  listing.start = link;
  listing.is_signed = is_signed;
  listing.started_at = entry.text("time");
  if (event == events::chain_continued) {
    listing.previous = {link.sequence - 1, std::string(entry.text("previous"))};
    end(listings[std::string(entry.text("after"))], listing.previous);
  }
}

// Every entry's signature is checked, since a run signs its own on top of whatever it finds.
class EntryJudge {
 public:
  EntryJudge(std::vector<std::string> trusted, LedgerCheck& check)
      : trusted_(std::move(trusted)), check_(check) {}

  std::optional<Damage> judge(const Frame& frame, const Event& entry) {
    const std::string previous = std::exchange(previous_, std::string(frame.hash));
    if (!frame.has_signature()) {
      if (may_be_unsigned(frame, entry)) return std::nullopt;
      return Damage{Damage::Kind::stripped, frame.sequence,
                    fmt::format("record {} has lost its signature", frame.sequence)};
    }
    const std::string key(entry.text("key"));
    if (auto damage = damage_by_key(key, trusted_, frame.sequence)) return damage;
    if (!frame.signed_by(key, previous)) {
      return Damage{Damage::Kind::rewritten, frame.sequence,
                    fmt::format("its hashes were recomputed: record {} does not match its "
                                "signature",
                                frame.sequence)};
    }
    auto& keys = check_.keys;
    if (keys.empty() && frame.sequence > 1 && frame.event != events::signing_began) {
      return Damage{
          Damage::Kind::stripped, frame.sequence,
          fmt::format("the records before record {} have lost their signatures", frame.sequence)};
    }
    check_.signed_through = frame.sequence;
    if (trusted_.empty()) trusted_.push_back(key);
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(key);
    return std::nullopt;
  }

 private:
  // A gateway from before signatures may outlive an upgrade, and seal its chain afterwards.
  bool may_be_unsigned(const Frame& frame, const Event& entry) const {
    if (entry.find("key") != nullptr || entry.number("version").value_or(1) > 1 ||
        frame.event == events::chain_pruned || frame.event == events::chain_continued) {
      return false;
    }
    if (check_.keys.empty()) return true;
    const Listing* listing = check_.listing_of(std::string(entry.text("file")));
    return frame.event == events::chain_sealed && listing != nullptr && !listing->is_signed;
  }

  std::vector<std::string> trusted_;
  LedgerCheck& check_;
  std::string previous_ = Link().hash;
};

Status walk_ledger(const LogFile& file, const std::optional<Link>& head_file,
                   const LedgerCheck::Expected& expected, LedgerCheck& check) {
  Status known_format;
  EntryJudge entries(expected.keys, check);
  Witness marked(head_file, std::string(ledger_head_name));
  Witness kept(expected.link, "the head");
  std::optional<Damage> found;
  const auto visit = [&](const Frame& frame, std::string_view line, bool good) {
    if (frame.sequence == 1 && known_format) known_format = refuse_newer_format(line, file.name());
    marked.see(frame);
    kept.see(frame);
    const Event entry = Event::parse(line).value_or(Event());
    if (good && !found) found = entries.judge(frame, entry);
    if (good && !found && frame.event == events::head_lost) {
      found = {Damage::Kind::missing, frame.sequence,
               fmt::format("a run found {} gone, so records may have been cut before record {}",
                           ledger_head_name, frame.sequence)};
    }
    note_listing(entry, frame.has_signature(), check.listings);
  };
  EGRET_ASSIGN(const Walk walk, walk_chain(file, {}, visit));
  const Sequence records = walk.head.sequence;
  check.head = walk.head;

  auto& damage = check.damage = found ? found : walk.damage;
  if (!damage && !head_file && records > 1) {
    damage = {Damage::Kind::missing, 0,
              fmt::format("{}, which marks its end, is missing or damaged", ledger_head_name)};
  }
  // The head file may lag after a power loss, but it always names a record that the ledger had.
  if (!damage) damage = marked.objection(records);
  if (!damage) damage = kept.objection(records);
  if (!damage && check.keys.empty() && !expected.keys.empty() &&
      walk.head.hash != expected.unsigned_hash && (records > 0 || expected.unsigned_hash.empty())) {
    damage = {Damage::Kind::stripped, 0, "it has no signatures, and the key says that it should"};
  }
  return known_format;
}

}  // namespace

Result<LedgerCheck> LedgerCheck::of(const Path& folder, const Expected& expected) {
  LedgerCheck check;
  auto file = LogFile::open(folder / ledger_name);
  if (!file && file.error().code != ENOENT) return file.error();
  if (file) EGRET_TRY(file->hold_still());
  EGRET_ASSIGN(check.chains, list_chains(folder));
  const auto head = check.marked = read_ledger_head(folder);

  if (file) {
    file->let_go();
    EGRET_TRY(walk_ledger(*file, head, expected, check));
    check.file = std::move(*file);
  } else if (head || expected.link || !check.chains.empty()) {
    // The very first run may have begun since the ledger was looked for.
    if (LogFile::open(folder / ledger_name)) return of(folder, expected);
    check.damage = {Damage::Kind::missing, 0, "the file is missing"};
  }
  return check;
}

bool LedgerCheck::has_file(const std::string& name) const {
  return std::binary_search(chains.begin(), chains.end(), name);
}

const Listing* LedgerCheck::listing_of(const std::string& name) const {
  const auto entry = listings.find(name);
  return entry != listings.end() ? &entry->second : nullptr;
}

std::vector<std::string> LedgerCheck::names() const {
  std::set<std::pair<PartName, std::string>> sorted;
  for (const auto& name : chains) sorted.emplace(PartName::of(name), name);
  for (const auto& entry : listings) sorted.emplace(PartName::of(entry.first), entry.first);
  std::vector<std::string> all;
  all.reserve(sorted.size());
  for (const auto& entry : sorted) all.push_back(entry.second);
  return all;
}

}  // namespace egret::audit
