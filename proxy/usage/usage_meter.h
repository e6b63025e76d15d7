#pragma once

#include <deque>
#include <memory>

#include "audit/record.h"
#include "proxy/oversight/oversight.h"
#include "proxy/usage/model_call.h"

namespace egret::proxy {

// The tokens of one exchange, which on a WebSocket has many turns. What a reply reports is charged
// at once. What it leaves unreported is estimated, and charged when the turn or the exchange ends.
class UsageMeter {
 public:
  explicit UsageMeter(std::shared_ptr<Oversight> oversight) : oversight_(std::move(oversight)) {}

  // A call is on its way. False if too many are unanswered.
  bool expect(ModelCall call);

  // The origin has answered with an error, which costs nothing.
  void note_refusal() { calls_.clear(); }

  void take(const ModelMessage& reply, bool is_streamed);

  // The reply has come to its proper end.
  void note_end() { has_ended_ = true; }

  // Nothing if no model seems to have been used.
  std::optional<audit::UsageRecord> finish();

 private:
  struct Turn {
    std::string model;
    policy::Tokens reported;
    bool has_input = false;
    bool has_output = false;
    bool counts_will_grow = false;
    bool is_streamed = false;
    std::size_t uncounted_text = 0;  // Since the latest counts.
    std::uint64_t charged_tokens = 0;
    std::uint64_t charged_cost = 0;
  };

  void end_turn(bool is_whole);
  void charge(const policy::Tokens& tokens);

  std::shared_ptr<Oversight> oversight_;
  std::deque<ModelCall> calls_;
  Turn turn_;
  bool has_ended_ = false;
  std::optional<audit::UsageRecord> record_;
};

}  // namespace egret::proxy
