#include "proxy/scrub/coded_scanner.h"

namespace egret::proxy {

Status CodedScanner::scan(std::string_view decoded, bool last) {
  decoded_ += decoded.size();
  clean_ += text_.scrub(decoded, last).size();
  if (text_.has_matched()) return error("it holds a real credential");
  return {};
}

// A coding has places for text that is no part of the body, such as gzip's name of the file.
Status CodedScanner::scan_coded(std::string_view bytes) {
  if (scrubbing_.values.finder().find_all(bytes).empty()) return {};
  scrubbing_.note_match();
  return error("it holds a real credential");
}

Result<std::string_view> CodedScanner::pass(std::string_view bytes, bool last) {
  held_ += bytes;
  Status scanned =
      decoder_->decode(bytes, [this](std::string_view decoded) { return scan(decoded, false); });
  if (scanned && last) scanned = scan({}, true);
  if (scanned) scanned = scan_coded(bytes);
  if (!scanned)
    return error("its compressed body was stopped, because {}", scanned.error().message);

  if (!marks_.empty() && marks_.back().decoded == decoded_) marks_.pop_back();
  marks_.push_back({decoder_->settled(), decoded_});
  std::uint64_t may_pass = passed_;
  for (; !marks_.empty() && marks_.front().decoded <= clean_; marks_.pop_front())
    may_pass = marks_.front().coded;

  passing_.assign(held_, 0, may_pass - passed_);
  passed_ = may_pass;
  held_.erase(0, passing_.size());
  if (last && !held_.empty()) return error("its compressed body ends within a block");
  if (held_.size() > max_held_size)
    return error("its compressed body goes on for {} MiB with nothing in it", max_held_size >> 20);
  return std::string_view(passing_);
}

}  // namespace egret::proxy
