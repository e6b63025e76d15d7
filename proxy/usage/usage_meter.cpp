#include "proxy/usage/usage_meter.h"

#include <algorithm>
#include <array>

namespace egret::proxy {
namespace {

constexpr std::size_t most_unanswered_calls = 64;

bool ends_a_turn(std::string_view type) {
  constexpr std::array<std::string_view, 4> types{"response.completed", "response.incomplete",
                                                  "response.failed", "response.done"};
  return std::ranges::count(types, type) > 0;
}

}  // namespace

bool UsageMeter::expect(ModelCall call) {
  if (calls_.size() == most_unanswered_calls) return false;
  calls_.push_back(std::move(call));
  return true;
}

void UsageMeter::take(const ModelMessage& reply, bool is_streamed) {
  turn_.is_streamed = is_streamed;
  if (!reply.model.empty()) turn_.model = reply.model;
  turn_.uncounted_text += reply.text_size;
  if (reply.has_counts()) {
    reply.update(turn_.reported);
    turn_.has_input = turn_.has_input || reply.input;
    turn_.has_output = true;
    turn_.counts_will_grow = reply.counts_will_grow;
    if (reply.output || !reply.counts_will_grow) turn_.uncounted_text = 0;
    charge(turn_.reported);
  }
  const bool has_begun = turn_.has_output || turn_.uncounted_text > 0 || !turn_.model.empty();
  if (reply.type == "error" && !has_begun && !calls_.empty()) calls_.pop_front();
  if (reply.ends_turn || ends_a_turn(reply.type)) end_turn(!reply.is_broken);
}

// The call's own word on the model comes second, since the origin may have read it otherwise.
void UsageMeter::charge(const policy::Tokens& tokens) {
  const auto limits = oversight_->spending.limits();
  if (!limits->counts_tokens()) return;
  const policy::Price* price = turn_.model.empty() ? nullptr : limits->price_of(turn_.model);
  if (price == nullptr && !calls_.empty()) price = limits->price_of(calls_.front().model);
  const std::uint64_t cost = (price != nullptr ? *price : limits->highest_price()).cost_of(tokens);
  const auto rise = [](std::uint64_t& charged, std::uint64_t now) {
    const std::uint64_t more = now - std::min(now, charged);
    charged += more;
    return more;
  };
  oversight_->spending.add_usage(rise(turn_.charged_tokens, tokens.total()),
                                 rise(turn_.charged_cost, cost));
}

void UsageMeter::end_turn(bool is_whole) {
  const ModelCall call = calls_.empty() ? ModelCall() : calls_.front();
  if (call.is_certain || turn_.has_output) {
    const bool knows_output =
        turn_.has_output && turn_.uncounted_text == 0 && (is_whole || !turn_.counts_will_grow);
    policy::Tokens tokens = turn_.reported;
    if (!turn_.has_input && !calls_.empty()) tokens.input += call.likely_input();
    if (!knows_output) {
      const std::uint64_t unseen =
          turn_.is_streamed && !call.in_background ? 1 : call.likely_unseen_output();
      tokens.output += std::max(likely_tokens_in(turn_.uncounted_text), unseen);
    }
    charge(tokens);

    audit::UsageRecord& record = record_ ? *record_ : record_.emplace();
    record.model = turn_.model;
    const std::uint64_t known_input = turn_.reported.all_input();
    const std::uint64_t known_output = knows_output ? tokens.output : 0;
    if (turn_.has_input) record.tokens_in = record.tokens_in.value_or(0) + known_input;
    if (knows_output) record.tokens_out = record.tokens_out.value_or(0) + known_output;
    record.tokens_estimated += tokens.total() - known_output - (turn_.has_input ? known_input : 0);
  }
  if (!calls_.empty()) calls_.pop_front();
  turn_ = {};
}

std::optional<audit::UsageRecord> UsageMeter::finish() {
  end_turn(has_ended_);
  while (!calls_.empty()) end_turn(false);
  return std::move(record_);
}

}  // namespace egret::proxy
