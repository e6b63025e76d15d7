#pragma once

#include <functional>

#include "proxy/scrub/known_values.h"
#include "proxy/scrub/text_filter.h"

namespace egret::proxy {

// What every kind of scrubber works with. It must outlive them.
struct Scrubbing final : TextFilters {
  Scrubbing(KnownValues::View known, std::function<void()> note, bool withholds = false)
      : values(std::move(known)), note_match(std::move(note)), withholds_phantoms(withholds) {}

  std::unique_ptr<TextFilter> open() override;

  KnownValues::View values;
  std::function<void()> note_match;

  // Zeros take the phantom's place. It would give the holder of a scoped token more than that does.
  bool withholds_phantoms;
};

// Replaces values with their phantoms in a stream that is cut anywhere. Text with no value in it
// passes byte for byte. After a `last` piece, another text may begin.
class TextScrubber final : public TextFilter {
 public:
  // Where a length has been promised, a replacement that is too short is filled up with `*`.
  enum class Length { free, fixed };

  TextScrubber(Scrubbing& scrubbing, Length length) : scrubbing_(scrubbing), length_(length) {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    return scrub(bytes, last);
  }
  std::string_view scrub(std::string_view bytes, bool last);

  bool has_changed() const override { return has_matched_; }

 private:
  Scrubbing& scrubbing_;
  Length length_;
  Secret held_;
  Secret joined_;
  std::string rewritten_;
  bool has_matched_ = false;
};

}  // namespace egret::proxy
