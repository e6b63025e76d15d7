#pragma once

#include <string>

#include "proxy/aws/signature.h"
#include "proxy/pipeline/body_filter.h"

namespace egret::proxy::aws {

// Whether a body that is declared so is `aws-chunked`, with a signature on each chunk.
bool has_signed_chunks(std::string_view payload);

// Checks each chunk of such a body, and its trailers, and signs them again. A signature comes
// before its chunk, so one chunk at a time is held.
class ChunkSigner final : public BodyFilter {
 public:
  struct Chain {
    Signer signer;
    std::string last;  // Each signature covers the one before.
  };

  ChunkSigner(Chain agents, Chain real) : agents_(std::move(agents)), real_(std::move(real)) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override;
  std::size_t held() const override { return text_.capacity(); }

 private:
  Result<bool> sign_next_chunk();
  Status sign_trailers();
  Status replace_signature(std::size_t offset, std::string_view kind, std::string_view lines);

  Chain agents_;
  Chain real_;
  std::string text_;
  std::size_t done_ = 0;  // How much of it is signed.
  bool in_trailers_ = false;
};

}  // namespace egret::proxy::aws
