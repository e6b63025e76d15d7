#include "audit/chain_walk.h"

#include "base/text.h"

namespace egret::audit {
namespace {

Damage not_a_record(Sequence place, Sequence number, std::string_view line) {
  const std::string_view hint = line.ends_with('\r') ? " (its line ending became CRLF)"
                                : contains(line, {"\0", 1})
                                    ? " (it holds zero bytes, which a failing disk also leaves)"
                                    : "";
  return {Damage::Kind::edited, place, fmt::format("line {} is not a record{}", number, hint)};
}

// Judges the lines of a file, one at a time.
class Walker {
 public:
  explicit Walker(const Link& from) : walk_{.head = from}, before_(from.sequence) {}

  // Returns whether the line is a good record.
  bool take(std::string_view line, const std::optional<Frame>& frame) {
    if (!walk_.damage) {
      walk_.damage = judge(line, frame);
    } else if (walk_.damage->kind == Damage::Kind::deleted && frame && frame->sequence == place()) {
      walk_.damage = moved();
    }
    return !walk_.damage;
  }

  Walk finish(std::string_view unfinished) {
    if (!walk_.damage && !unfinished.empty()) walk_.damage = judge_tail(unfinished);
    return walk_;
  }

 private:
  Sequence place() const { return walk_.head.sequence + 1; }
  Sequence line_number() const { return place() - before_; }

  Damage added(std::string_view what) const {
    return {Damage::Kind::inserted, place(), fmt::format("line {} {}", line_number(), what)};
  }
  Damage edited() const {
    return {Damage::Kind::edited, place(),
            fmt::format("record {} does not match its hash", place())};
  }

  std::optional<Damage> judge(std::string_view line, const std::optional<Frame>& frame) {
    if (walk_.sealed) return added("was added after the seal");
    if (!frame) return not_a_record(place(), line_number(), line);
    if (frame->sequence != place() && only_renumbered(*frame)) return edited();
    if (frame->sequence < place()) return added(fmt::format("repeats record {}", frame->sequence));
    if (frame->sequence > place()) {
      after_gap_ = frame->sequence;
      const Sequence last = after_gap_ - 1;
      return Damage{Damage::Kind::deleted, place(),
                    last == place() ? fmt::format("record {} is missing", last)
                                    : fmt::format("records {} to {} are missing", place(), last)};
    }
    if (!frame->hash_follows(walk_.head)) return edited();
    walk_.head.sequence = frame->sequence;
    walk_.head.hash = frame->hash;
    walk_.sealed = frame->event == events::seal;
    return std::nullopt;
  }

  // Whether the line would be right, but for its number.
  bool only_renumbered(Frame frame) const {
    const std::string restored =
        fmt::format(R"({{"seq":{}{})", place(), frame.hashed.substr(frame.hashed.find(',')));
    frame.hashed = restored;
    return frame.hash_follows(walk_.head);
  }

  Damage moved() const {
    return {
        Damage::Kind::reordered, place(),
        fmt::format("record {} is out of order: record {} is in its place", place(), after_gap_)};
  }

  // An interrupted write leaves the start of the next record, and a power loss may pad it with
  // zeros.
  std::optional<Damage> judge_tail(std::string_view tail) {
    if (walk_.sealed) return added("was added after the seal");
    tail = tail.substr(0, tail.find_last_not_of('\0') + 1);
    if (!could_begin_line(tail, place())) return not_a_record(place(), line_number(), tail);
    const auto whole = Frame::of(tail);
    if (whole && !whole->hash_follows(walk_.head)) return edited();
    walk_.torn = true;
    return std::nullopt;
  }

  Walk walk_;
  Sequence before_;
  Sequence after_gap_ = 0;
};

}  // namespace

std::string_view name_of(Damage::Kind kind) {
  switch (kind) {
    case Damage::Kind::edited: return "edited";
    case Damage::Kind::deleted: return "deleted";
    case Damage::Kind::reordered: return "reordered";
    case Damage::Kind::inserted: return "inserted";
    case Damage::Kind::cut_short: return "cut_short";
    case Damage::Kind::rewritten: return "rewritten";
    case Damage::Kind::missing: return "missing";
    case Damage::Kind::stripped: return "stripped";
    case Damage::Kind::foreign_key: return "foreign_key";
    case Damage::Kind::unlisted: break;
  }
  return "unlisted";
}

Result<Walk> walk_chain(const LogFile& file, const Link& from, const RecordVisitor& visit) {
  Walker walker(from);
  auto lines = file.lines();
  for (;;) {
    EGRET_ASSIGN(const auto line, lines.next());
    if (!line) return walker.finish(lines.unfinished());
    const auto frame = Frame::of(line->text);
    const bool good = walker.take(line->text, frame);
    if (frame) visit(*frame, line->text, good);
  }
}

std::optional<Damage> Witness::objection(Sequence last) const {
  if (!link_ || seen_) return std::nullopt;
  if (link_->sequence > last) {
    return Damage{Damage::Kind::cut_short, last + 1,
                  fmt::format("cut short at record {}: {} says that it had {}", last + 1, name_,
                              link_->sequence)};
  }
  return Damage{Damage::Kind::rewritten, 0,
                fmt::format("record {} is not the one that {} names", link_->sequence, name_)};
}

}  // namespace egret::audit
