#include "audit/signed_walk.h"

#include <algorithm>

#include "audit/event.h"
#include "base/text.h"

namespace egret::audit {
namespace {

// A signature covers all that came before it, so the last is enough to prove a file whole. The
// others are needed only to find where one that is not went wrong.
class SignatureJudge {
 public:
  SignatureJudge(const Link& from, std::span<const std::string> trusted, bool checks_each)
      : trusted_(trusted),
        checks_each_(checks_each),
        first_(from.sequence + 1),
        previous_(from.hash),
        proven_(from.sequence),
        last_signed_(from.sequence) {}

  // Takes the records whose hashes are right, in order.
  void take(const Frame& frame, std::string_view line) {
    if (damage_) return;
    if (frame.sequence == first_) read_header(frame, line);
    if (!damage_) judge(frame, line);
    previous_ = frame.hash;
  }

  bool last_signature_holds() const {
    const auto frame = Frame::of(last_line_);
    return !frame || frame->signed_by(key_, before_last_);
  }

  SignedWalk finish(Walk walk) const {
    if (!damage_) return {std::move(walk), key_, last_signed_};
    walk.damage = damage_;
    walk.head.sequence = proven_;
    return {std::move(walk), key_, proven_};
  }

 private:
  void read_header(const Frame& frame, std::string_view line) {
    const Event header = Event::parse(line).value_or(Event());
    key_ = header.text("key");
    if (!key_.empty()) {
      damage_ = damage_by_key(key_, trusted_, frame.sequence);
    } else if (header.number("version").value_or(1) > 1) {
      stripped(frame);
    }
  }

  void judge(const Frame& frame, std::string_view line) {
    const bool due = frame.sequence == first_ || frame.event == events::checkpoint ||
                     frame.event == events::seal;
    if (key_.empty()) {
      if (due && frame.has_signature()) stripped(frame);
    } else if (!due) {
      if (frame.sequence - last_signed_ > max_unsigned_records) stripped(frame);
    } else if (!frame.has_signature()) {
      stripped(frame);
    } else if (checks_each_ && !frame.signed_by(key_, previous_)) {
      damage_ = {Damage::Kind::rewritten, frame.sequence,
                 fmt::format("its hashes were recomputed: records {} to {} are not those that were "
                             "signed",
                             proven_ + 1, frame.sequence)};
    } else {
      last_signed_ = frame.sequence;
      last_line_ = line;
      before_last_ = previous_;
      if (checks_each_) proven_ = frame.sequence;
    }
  }

  void stripped(const Frame& frame) {
    damage_ = {Damage::Kind::stripped, frame.sequence,
               fmt::format("a signature or key was removed at record {}", frame.sequence)};
  }

  std::span<const std::string> trusted_;
  bool checks_each_;
  Sequence first_;
  std::string key_;
  std::string previous_;
  Sequence proven_;
  Sequence last_signed_;
  std::string last_line_;
  std::string before_last_;
  std::optional<Damage> damage_;
};

}  // namespace

Result<SignedWalk> walk_signed_chain(const LogFile& file, const Link& from,
                                     std::span<const std::string> trusted,
                                     const RecordVisitor& visit) {
  SignatureJudge quick(from, trusted, false);
  const auto first_pass = [&](const Frame& frame, std::string_view line, bool good) {
    if (good) quick.take(frame, line);
    visit(frame, line, good);
  };
  EGRET_ASSIGN(const Walk walk, walk_chain(file, from, first_pass));
  SignedWalk result = quick.finish(walk);
  if (!result.walk.damage && quick.last_signature_holds()) return result;

  SignatureJudge careful(from, trusted, true);
  const auto second_pass = [&](const Frame& frame, std::string_view line, bool good) {
    if (good) careful.take(frame, line);
  };
  EGRET_ASSIGN(const Walk again, walk_chain(file, from, second_pass));
  return careful.finish(again);
}

std::optional<Damage> damage_by_key(std::string_view key, std::span<const std::string> trusted,
                                    Sequence record) {
  if (trusted.empty() || std::find(trusted.begin(), trusted.end(), key) != trusted.end()) {
    return std::nullopt;
  }
  return Damage{
      Damage::Kind::foreign_key, record,
      fmt::format("it is signed by another key, {}", printable(key.substr(0, public_key_size)))};
}

}  // namespace egret::audit
