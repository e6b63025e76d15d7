#include "proxy/scrub/coded_scanner.h"

namespace egret::proxy {

namespace {

Result<std::size_t> pass_unchanged(TextFilter& filter, std::string_view text, bool last) {
  EGRET_ASSIGN(const std::string_view passed, filter.pass(text, last));
  if (filter.has_changed())
    return Error{"it holds a real credential, or other text that must not pass", EPERM};
  return passed.size();
}

}  // namespace

Status CodedScanner::scan(std::string_view decoded, bool last) {
  decoded_ += decoded.size();
  EGRET_ASSIGN(const std::size_t passed, pass_unchanged(*text_, decoded, last));
  clean_ += passed;
  return {};
}

// A coding has places for text that is no part of the body, such as gzip's name of the file.
Status CodedScanner::scan_coded(std::string_view bytes) {
  constexpr std::size_t overlap = 512;
  recent_ += bytes;
  EGRET_TRY(pass_unchanged(*coded_, recent_, true));
  recent_.erase(0, recent_.size() - std::min(recent_.size(), overlap));
  return {};
}

Result<std::string_view> CodedScanner::pass(std::string_view bytes, bool last) {
  held_ += bytes;
  Status scanned =
      decoder_->decode(bytes, [this](std::string_view decoded) { return scan(decoded, false); });
  if (scanned && last) scanned = scan({}, true);
  if (scanned) scanned = scan_coded(bytes);
  if (!scanned) {
    return Error{"its compressed body was stopped, because " + scanned.error().message,
                 scanned.error().code};
  }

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
