#include "audit/chain_reader.h"

#include <utility>

#include "audit/presentation.h"

namespace egret::audit {

ChainReader::ChainReader(ChainParts file, const Filter& filter, Reading reading)
    : file_(std::move(file)),
      filter_(filter),
      reading_(reading),
      lines_(file_.lines()),
      outcomes_(file_) {}

Result<std::optional<Event>> ChainReader::next() {
  for (;;) {
    EGRET_ASSIGN(auto event, next_candidate());
    if (!event || !filter_.depends_on_outcome() || filter_.matches(*event)) return event;
  }
}

Result<std::optional<Event>> ChainReader::next_candidate() {
  for (;;) {
    EGRET_ASSIGN(const auto line, lines_.next());
    if (!line) break;
    EGRET_ASSIGN(auto event, event_from(*line));
    if (event) return event;
  }
  const bool torn = !file_.live() && !lines_.unfinished().empty();
  if (torn && !std::exchange(counted_torn_line_, true)) ++unreadable_;
  // The run died with these in progress.
  while (!expects_more() && !held_.empty()) {
    EGRET_ASSIGN(auto intent, record_at(held_.extract(held_.begin()).mapped()));
    if (intent) return present_request(std::move(*intent), false);
  }
  return std::nullopt;
}

Status ChainReader::refresh() {
  EGRET_TRY(file_.refresh());
  lines_.reset(lines_.offset(), file_.size());
  outcomes_ = OutcomeFinder(file_);
  return {};
}

Result<std::optional<Event>> ChainReader::event_from(const Line& line) {
  const auto frame = Frame::of(line.text);
  if (!frame) {
    ++unreadable_;
    return std::nullopt;
  }
  if (frame->event == events::outcome) {
    const auto request = held_.empty() ? std::nullopt : request_ended_by(*frame);
    return request ? release(*request, line.offset) : std::nullopt;
  }
  if (events::only_shapes_chain(frame->event)) return std::nullopt;
  if (!filter_.may_match(*frame)) return std::nullopt;

  auto record = Event::parse(line.text);
  if (!record) ++unreadable_;
  if (!record || !filter_.matches_before_outcome(*record)) return std::nullopt;
  const bool tunnel = frame->event == events::connect && record->text("decision") == "allow";
  if (frame->event != events::request && !tunnel) return present(std::move(*record));
  return join(std::move(*record), frame->sequence, line.offset);
}

Result<std::optional<Event>> ChainReader::join(Event intent, Sequence sequence,
                                               std::uint64_t offset) {
  if (intent.text("decision") == "allow") {
    EGRET_ASSIGN(const auto outcome, outcomes_.find(sequence, lines_.offset()));
    if (outcome) {
      EGRET_ASSIGN(auto request, finish(std::move(intent), *outcome));
      return request;
    }
    if (expects_more()) {
      held_.emplace(sequence, offset);
      return std::nullopt;
    }
  }
  return present_request(std::move(intent), file_.live());
}

Result<std::optional<Event>> ChainReader::release(Sequence request, std::uint64_t outcome_offset) {
  const auto held = held_.extract(request);
  if (!held) return std::nullopt;
  EGRET_ASSIGN(auto intent, record_at(held.mapped()));
  if (!intent) return std::nullopt;
  EGRET_ASSIGN(auto event, finish(std::move(*intent), outcome_offset));
  return event;
}

Result<Event> ChainReader::finish(Event intent, std::uint64_t outcome_offset) {
  EGRET_ASSIGN(auto outcome, record_at(outcome_offset));
  if (!outcome) return present_request(std::move(intent), false);
  return present_request(std::move(intent), std::move(*outcome));
}

Result<std::optional<Event>> ChainReader::record_at(std::uint64_t offset) {
  auto lines = file_.lines(offset);
  EGRET_ASSIGN(const auto line, lines.next());
  auto record = line ? Event::parse(line->text) : std::nullopt;
  if (!record) ++unreadable_;
  return record;
}

}  // namespace egret::audit
