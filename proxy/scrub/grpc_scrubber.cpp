#include "proxy/scrub/grpc_scrubber.h"

#include "proxy/scrub/coded_scanner.h"

namespace egret::proxy {
namespace {

constexpr std::size_t grpc_prefix_size = 5;
constexpr unsigned grpc_compressed = 0x01;
constexpr unsigned grpc_known_flags = 0x83;  // The others mark Connect's and gRPC-Web's trailers.

}  // namespace

Result<std::string_view> GrpcScrubber::pass(std::string_view bytes, bool last) {
  passing_.clear();
  while (!bytes.empty()) {
    if (!message_) {
      prefix_ += bytes.front();
      bytes.remove_prefix(1);
      if (prefix_.size() < grpc_prefix_size) continue;
      EGRET_TRY(begin_message());
    }
    const std::string_view part = bytes.substr(0, left_);
    bytes.remove_prefix(part.size());
    left_ -= part.size();
    const std::uint64_t before = http::Decoder::output_on_this_thread();
    EGRET_ASSIGN(const std::string_view passed, message_->pass(part, left_ == 0));
    // Each message has a decoder of its own, and must not have a limit of its own.
    read_ += part.size();
    decoded_ += http::Decoder::output_on_this_thread() - before;
    EGRET_TRY(http::Decoder::check_expansion(read_, decoded_));
    passing_ += passed;
    if (left_ == 0) message_.reset();
  }
  if (last && (message_ || !prefix_.empty())) return error("it ends within a gRPC message");
  return std::string_view(passing_);
}

Status GrpcScrubber::begin_message() {
  const auto flags = static_cast<unsigned char>(prefix_.front());
  if ((flags & ~grpc_known_flags) != 0) return error("its body is not gRPC, as it says that it is");
  for (const char c : prefix_.substr(1)) left_ = left_ << 8U | static_cast<unsigned char>(c);
  passing_ += std::exchange(prefix_, {});
  if ((flags & grpc_compressed) == 0) {
    message_ = filters_.open();
  } else if (coding_) {
    message_ = std::make_unique<CodedScanner>(filters_, *coding_);
  } else {
    return error("a gRPC message is compressed in a way that cannot be searched for credentials");
  }
  return {};
}

}  // namespace egret::proxy
