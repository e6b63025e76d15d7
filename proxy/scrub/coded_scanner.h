#pragma once

#include <deque>
#include <memory>

#include "http/coding.h"
#include "proxy/scrub/text_filter.h"

namespace egret::proxy {

// Passes a compressed stream on unchanged, but each byte only once all that it decodes to is known
// to be clean. The stream cannot be mended, so where the filter would change it, it is cut off.
class CodedScanner final : public BodyFilter {
 public:
  static constexpr std::size_t max_held_size = std::size_t{4} << 20;

  CodedScanner(TextFilters& filters, http::Coding coding)
      : decoder_(http::Decoder::of(coding)),
        text_(filters.open()),
        coded_(filters.open_for_noise()) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override;
  std::size_t held() const override { return decoder_->held() + held_.capacity(); }

 private:
  // So many bytes of the stream may go once so many decoded ones are clean.
  struct Mark {
    std::uint64_t coded = 0;
    std::uint64_t decoded = 0;
  };

  Status scan_coded(std::string_view bytes);
  Status scan(std::string_view decoded, bool last);

  std::unique_ptr<http::Decoder> decoder_;
  std::unique_ptr<TextFilter> text_;
  std::unique_ptr<TextFilter> coded_;
  std::deque<Mark> marks_;
  std::uint64_t decoded_ = 0;
  std::uint64_t clean_ = 0;
  std::uint64_t passed_ = 0;
  std::string recent_;  // The end of the coded bytes so far.
  std::string held_;
  std::string passing_;
};

}  // namespace egret::proxy
