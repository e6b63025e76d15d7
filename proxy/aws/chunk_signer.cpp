#include "proxy/aws/chunk_signer.h"

#include "base/crypto.h"
#include "base/text.h"
#include "proxy/limits.h"

namespace egret::proxy::aws {
namespace {

constexpr std::size_t signature_size = 64;
constexpr std::size_t longest_chunk_line = 128;
constexpr std::size_t longest_trailers = 4096;

Error misframed() { return error("its body is not in signed chunks, as it says"); }

}  // namespace

bool has_signed_chunks(std::string_view payload) {
  return payload == "STREAMING-AWS4-HMAC-SHA256-PAYLOAD" ||
         payload == "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER";
}

Result<std::string_view> ChunkSigner::pass(std::string_view bytes, bool last) {
  text_.erase(0, std::exchange(done_, 0));
  text_ += bytes;
  for (bool whole = true; whole && !in_trailers_;) {
    EGRET_ASSIGN(whole, sign_next_chunk());
  }
  if (in_trailers_ ? text_.size() - done_ > longest_trailers : last) return misframed();
  if (last) EGRET_TRY(sign_trailers());
  return std::string_view(text_).substr(0, done_);
}

// `SIZE;chunk-signature=HEX`, a line end, the data, and a line end. False if it is not all there.
Result<bool> ChunkSigner::sign_next_chunk() {
  constexpr std::string_view label = ";chunk-signature=";
  const std::string_view rest = std::string_view(text_).substr(done_);
  const std::size_t line = rest.substr(0, longest_chunk_line).find("\r\n");
  if (line == std::string_view::npos) {
    return rest.size() < longest_chunk_line ? Result<bool>(false) : misframed();
  }
  const std::size_t digits = rest.substr(0, line).find(label);
  const auto size = parse_number<std::size_t>(rest.substr(0, digits), 16);
  if (!size || digits + label.size() + signature_size != line) return misframed();
  if (*size > limits::signed_chunk_size) {
    return error("a signed chunk is over the limit of {} MiB", limits::signed_chunk_size >> 20);
  }
  const std::size_t whole = line + 2 + (*size > 0 ? *size + 2 : 0);
  if (rest.size() < whole) return false;
  EGRET_TRY(
      replace_signature(done_ + line - signature_size, "-PAYLOAD",
                        sha256("").hex() + "\n" + sha256(rest.substr(line + 2, *size)).hex()));
  done_ += whole;
  in_trailers_ = *size == 0;
  return true;
}

Status ChunkSigner::sign_trailers() {
  constexpr std::string_view label = "x-amz-trailer-signature:";
  const std::size_t at = text_.find(label, done_);
  if (at != std::string::npos) {
    std::string lines;
    for (const std::string_view line :
         split(std::string_view(text_).substr(done_, at - done_), '\n')) {
      if (!trim(line).empty()) lines.append(trim(line)) += '\n';
    }
    EGRET_TRY(replace_signature(at + label.size(), "-TRAILER", sha256(lines).hex()));
  }
  done_ = text_.size();
  return {};
}

Status ChunkSigner::replace_signature(std::size_t offset, std::string_view kind,
                                      std::string_view lines) {
  for (Chain* chain : {&agents_, &real_}) {
    chain->last = chain->signer.sign(kind, fmt::format("{}\n{}", chain->last, lines));
  }
  if (!equal_in_constant_time(std::string_view(text_).substr(offset, signature_size),
                              agents_.last)) {
    return error("the signature of a chunk of its body does not match");
  }
  text_.replace(offset, signature_size, real_.last);
  return {};
}

}  // namespace egret::proxy::aws
