#include "proxy/stage/model_messages.h"

#include <algorithm>

#include "http/websocket.h"
#include "proxy/agent.h"
#include "proxy/limits.h"
#include "proxy/stage/deep_rules.h"

namespace egret::proxy {
namespace {

class MessageHold final : public BodyFilter {
 public:
  MessageHold(const Request& request, Findings& findings)
      : request_(request),
        findings_(findings),
        reader_(http::WebSocketReader::Sender::client, std::bind_front(&MessageHold::take, this)) {}

  Result<std::string_view> pass(std::string_view bytes, bool /*last*/) override {
    frames_.erase(0, cleared_);
    taken_ -= std::exchange(cleared_, 0);
    if (frames_.empty()) std::string().swap(frames_);
    frames_ += bytes;
    EGRET_TRY(reader_.read(bytes));
    EGRET_TRY(verdict_);
    if (frames_.size() - cleared_ > limits::whole_body_size) {
      return Error{
          fmt::format("a message to a model is limited to {} MiB", limits::whole_body_size >> 20),
          EACCES};
    }
    return std::string_view(frames_).substr(0, cleared_);
  }

  std::size_t held() const override { return frames_.capacity() + text_.capacity(); }

 private:
  void take(const http::WebSocketReader::Piece& piece) {
    taken_ += piece.frame_header.size() + piece.bytes.size();
    if (piece.kind < http::WebSocketReader::Kind::close && verdict_) {
      text_ += piece.bytes;
      is_within_message_ = !piece.ends_message;
      if (piece.ends_message) verdict_ = judge(std::exchange(text_, {}));
    }
    if (!is_within_message_) cleared_ = taken_;
  }

  Status judge(std::string_view text) {
    constexpr std::size_t max_noted = 64;
    const policy::Query query = request_.query();
    const policy::Ruling ruling = policy::judge(
        request_.agent->policy,
        {query, request_.head.query(), request_.head.headers, text, policy::Message::Body::frame});
    for (std::string& act : shown_acts(ruling, request_)) {
      const bool is_new = std::ranges::count(findings_.acts, act) == 0 &&
                          std::ranges::count(request_.acts, act) == 0;
      if (is_new && findings_.acts.size() < max_noted) findings_.acts.push_back(std::move(act));
    }
    findings_.is_observed |= ruling.decision.is_observed;
    if (ruling.decision.allowed()) return {};
    return Error{denial_for(ruling, request_, query).detail, EACCES};
  }

  const Request& request_;
  Findings& findings_;
  http::WebSocketReader reader_;
  std::string frames_;       // As they came.
  std::size_t taken_ = 0;    // How much of those the reader has given,
  std::size_t cleared_ = 0;  // and how much may go.
  std::string text_;
  bool is_within_message_ = false;
  Status verdict_;
};

}  // namespace

std::unique_ptr<BodyFilter> ModelMessages::watch_upload(const Request& request,
                                                        Findings& findings) const {
  if (!request.head.is_websocket() || !request.ruling || !request.ruling->reads_frames())
    return nullptr;
  return std::make_unique<MessageHold>(request, findings);
}

}  // namespace egret::proxy
