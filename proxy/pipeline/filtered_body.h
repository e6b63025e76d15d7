#pragma once

#include <memory>
#include <optional>

#include "proxy/codec/body.h"
#include "proxy/pipeline/stage.h"
#include "proxy/share/budget.h"

namespace egret::proxy {

// A response's body, as it looks through one filter.
class FilteredBody final : public Body {
 public:
  FilteredBody(Body& source, std::unique_ptr<ResponseFilter> filter, Budget& budget)
      : source_(source), filter_(std::move(filter)), gathering_(budget) {}

  bool prefers_whole() const { return filter_->prefers_whole(); }

  // Reads ahead, for a moment and up to a size. If that is the whole body, the filter may rewrite
  // it, and `head` then follows suit.
  net::Task<Progress> gather(http::ResponseHead& head);

  Result<Chunk, Failure> take() override;
  net::Wait more() override { return source_.more(); }
  const http::Headers& trailers() const override { return trailers_; }
  std::size_t held() const override { return filter_->held() + source_.held(); }

 private:
  Result<Chunk, Failure> next_unfiltered();

  Body& source_;
  std::unique_ptr<ResponseFilter> filter_;
  Claim gathering_;
  std::string gathered_;
  bool has_gathered_ = false;  // And has not yet given it.
  bool source_ended_ = false;
  bool rewritten_ = false;
  http::Headers trailers_;
};

}  // namespace egret::proxy
