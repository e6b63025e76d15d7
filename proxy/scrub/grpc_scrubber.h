#pragma once

#include <memory>
#include <optional>

#include "http/coding.h"
#include "proxy/scrub/text_filter.h"

namespace egret::proxy {

// Scrubs a stream of gRPC's messages, or of gRPC-Web's or Connect's, which are framed alike.
// Nothing is held back past the end of a message.
class GrpcScrubber final : public BodyFilter {
 public:
  // `coding` is that of the messages that are marked as compressed.
  GrpcScrubber(TextFilters& filters, std::optional<http::Coding> coding)
      : filters_(filters), coding_(coding) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override;
  std::size_t held() const override { return message_ ? message_->held() : 0; }

 private:
  Status begin_message();

  TextFilters& filters_;
  std::optional<http::Coding> coding_;
  std::string prefix_;  // A byte of flags, and four of length.
  std::size_t left_ = 0;
  std::uint64_t read_ = 0;  // Of all messages, and what they have decoded to.
  std::uint64_t decoded_ = 0;
  std::unique_ptr<BodyFilter> message_;  // Null between messages.
  std::string passing_;
};

}  // namespace egret::proxy
