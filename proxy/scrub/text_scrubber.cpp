#include "proxy/scrub/text_scrubber.h"

namespace egret::proxy {

std::unique_ptr<TextFilter> Scrubbing::open() {
  return std::make_unique<TextScrubber>(*this, TextScrubber::Length::fixed);
}

std::string_view TextScrubber::scrub(std::string_view bytes, bool last) {
  if (bytes.empty() && !last) return {};
  std::string_view text = bytes;
  joined_ = std::exchange(held_, {});
  if (!joined_.empty()) {
    joined_.append(bytes);
    text = joined_.reveal();
  }
  const ValueFinder& finder = scrubbing_.values.finder();
  std::size_t cut = text.size() - (last ? 0 : finder.uncertain_tail(text));

  // A match within the tail waits there, since it may turn out to be part of a longer one.
  std::size_t copied = 0;
  rewritten_.clear();
  for (ValueFinder::Match& match : finder.find_all(text)) {
    if (match.begin >= cut) break;
    if (scrubbing_.withholds_phantoms) match.replacement.assign(match.end - match.begin, '0');
    rewritten_.append(text.substr(copied, match.begin - copied)).append(match.replacement);
    if (length_ == Length::fixed) rewritten_.resize(match.end, '*');
    copied = match.end;
  }
  cut = std::max(cut, copied);
  held_.append(text.substr(cut));
  if (copied == 0) return text.substr(0, cut);

  has_matched_ = true;
  scrubbing_.note_match();
  return rewritten_.append(text.substr(copied, cut - copied));
}

}  // namespace egret::proxy
