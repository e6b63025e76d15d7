#pragma once

#include <memory>

#include "proxy/pipeline/body_filter.h"

namespace egret::proxy {

// A filter of plain text, which keeps its length. After a `last` piece, another text may begin.
class TextFilter : public BodyFilter {
 public:
  virtual bool has_changed() const = 0;
};

// Gives a filter for each stream of text within a body. It must outlive them.
class TextFilters {
 public:
  virtual ~TextFilters() = default;
  virtual std::unique_ptr<TextFilter> open() = 0;

  // For compressed bytes, in which a short pattern would be found by chance.
  virtual std::unique_ptr<TextFilter> open_for_noise() { return open(); }
};

}  // namespace egret::proxy
