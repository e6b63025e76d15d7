#include "audit/chain_check.h"

#include "audit/event.h"
#include "audit/signed_walk.h"

namespace egret::audit {
namespace {

std::optional<Damage> damage_against_end(const Walk& walk, const Link& end, bool rotated) {
  const Sequence records = walk.head.sequence;
  if (walk.head == end && !walk.torn) return std::nullopt;
  if (records < end.sequence && !walk.sealed) {
    return Damage{Damage::Kind::cut_short, records + 1,
                  fmt::format("cut short at record {}: it was {} with {} records", records + 1,
                              rotated ? "rotated" : "sealed", end.sequence)};
  }
  if (rotated && (walk.head == end || records > end.sequence)) {
    return Damage{Damage::Kind::inserted, end.sequence + 1, "it was added to after its rotation"};
  }
  return Damage{Damage::Kind::rewritten, 0,
                "its hashes were recomputed: it does not end as the ledger says"};
}

std::optional<Damage> damage_against_listing(const SignedWalk& walked,
                                             const std::optional<Link>& first,
                                             const Listing& listing) {
  const Walk& walk = walked.walk;
  const Sequence start = listing.previous.sequence + 1;
  if (listing.start && first && first != listing.start) {
    return Damage{Damage::Kind::rewritten, start,
                  fmt::format("record {} is not the one that the ledger has", start)};
  }
  if (walk.damage) return walk.damage;
  if (!walked.key.empty() && listing.start && !listing.is_signed) {
    return Damage{Damage::Kind::stripped, 0, "its entry in the ledger has lost its signature"};
  }
  if (listing.end) return damage_against_end(walk, *listing.end, listing.rotated);
  if (listing.start && !first) {
    return Damage{Damage::Kind::cut_short, start,
                  fmt::format("cut short at record {}, which the ledger has", start)};
  }
  return std::nullopt;
}

// Where a file that no ledger lists says that it starts.
Link claimed_previous(const Event& header) {
  const auto sequence = header.number("seq").value_or(1);
  if (header.text("previous").empty() || sequence < 2) return {};
  return {static_cast<Sequence>(sequence - 1), std::string(header.text("previous"))};
}

FileReport::State state_of(const Walk& walk, const LogFile& file,
                           const ChainExpectation& expected) {
  using State = FileReport::State;
  if (walk.sealed) return State::sealed;
  if (expected.listing != nullptr && expected.listing->rotated) return State::rotated;
  if (file.live()) return State::live;
  return expected.ledger_is_whole ? State::crashed : State::unsealed;
}

}  // namespace

Result<FileReport> check_chain(const Path& path, const ChainExpectation& expected,
                               const std::function<void(std::uint64_t)>& progress) {
  EGRET_ASSIGN(const auto file, LogFile::open(path));
  EGRET_ASSIGN(const std::string header, file.first_line());
  const Event fields = Event::parse(header).value_or(Event());
  const Listing* listing = expected.listing;
  const Link from = listing != nullptr ? listing->previous : claimed_previous(fields);

  std::optional<Link> first;
  Witness kept(expected.link, expected.witness);
  std::uint64_t bytes = 0;
  const auto visit = [&](const Frame& frame, std::string_view line, bool good) {
    if (good && !first) first = frame.link();
    kept.see(frame);
    bytes += line.size() + 1;
    if (frame.sequence % 4096 == 0 && progress) progress(bytes);
  };
  EGRET_ASSIGN(const SignedWalk walked, walk_signed_chain(file, from, expected.keys, visit));
  const Walk& walk = walked.walk;
  // A forged header must read as damage, whatever version it claims.
  if (listing == nullptr || listing->start == first) {
    EGRET_TRY(refuse_newer_format(header, file.name()));
  }

  FileReport report{.file = path,
                    .run = listing != nullptr ? listing->run : std::string(fields.text("run")),
                    .first = from.sequence + 1,
                    .records = walk.head.sequence - from.sequence,
                    .head = walk.head.hash,
                    .torn = walk.torn,
                    .key = walked.key};
  report.signed_records = walked.signed_through - from.sequence;
  report.damage =
      listing != nullptr ? damage_against_listing(walked, first, *listing) : walk.damage;
  // A run writes a file's header, then its ledger entry, and only then any more.
  const auto opening = Frame::of(header);
  const std::uint64_t may_have = opening && opening->event == events::chain_header ? 1 : 0;
  if (!report.damage && listing == nullptr && expected.ledger_is_whole &&
      report.records > may_have) {
    report.damage = {Damage::Kind::unlisted, 0, "the ledger does not list this file"};
  }
  if (!report.damage) report.damage = kept.objection(walk.head.sequence);
  if (!report.damage) report.state = state_of(walk, file, expected);
  return report;
}

FileReport check_absent_chain(const Path& path, const Listing& listing,
                              const std::optional<Link>& link) {
  FileReport report{.file = path, .run = listing.run, .first = listing.previous.sequence + 1};
  if (!listing.pruned) {
    report.damage = {Damage::Kind::missing, 0, "the file is missing; the ledger lists it"};
  } else if (link && link->sequence >= listing.pruned->sequence && link != listing.pruned) {
    report.damage = {Damage::Kind::rewritten, 0,
                     "it was pruned with another end than the head names"};
  } else {
    report.state = FileReport::State::pruned;
  }
  return report;
}

}  // namespace egret::audit
