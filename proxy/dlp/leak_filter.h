#pragma once

#include <string>

#include "http/headers.h"
#include "proxy/dlp/leak_finder.h"
#include "proxy/scrub/text_filter.h"

namespace egret::proxy {

// Does what a search's actions say: notes each leak, overwrites it with `*`, or refuses the text.
// A refusal is an error with the code EPERM.
class Screening final : public TextFilters {
 public:
  // `findings` must outlive it. `place` is that of the texts that open() is for.
  Screening(LeakFinder::Search search, Findings& findings, std::string_view place)
      : search_(std::move(search)), findings_(&findings), place_(place) {}

  LeakFinder::Search& search() { return search_; }

  // For a request of which nothing has been sent. Anywhere else, to ask is to refuse.
  void permit_asking() { can_ask_ = true; }

  std::unique_ptr<TextFilter> open() override;
  std::unique_ptr<TextFilter> open_for_noise() override;

  // Returns whether it changed `text`. A redaction is a refusal unless `can_redact`.
  Result<bool> screen(std::string& text, std::string_view place, bool can_redact = true);

  // `place` is `header` or the like.
  Status screen_fields(http::Headers& fields, std::string_view place, bool can_redact = true);

  // For one leak in `text`.
  Status act_on(Leak leak, std::string_view text, std::string_view place, bool can_redact = true);

 private:
  LeakFinder::Search search_;
  Findings* findings_;
  std::string_view place_;
  bool can_ask_ = false;
};

}  // namespace egret::proxy
