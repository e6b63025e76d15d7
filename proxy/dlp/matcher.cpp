#include "proxy/dlp/matcher.h"

#include <hs.h>

#include <numeric>
#include <stdexcept>
#include <vector>

#include "base/handle.h"

namespace egret::proxy {

Result<Matcher> Matcher::compile(std::span<const std::string> expressions) {
  std::vector<const char*> texts;
  for (const std::string& expression : expressions) texts.push_back(expression.c_str());
  const std::vector<unsigned> flags(texts.size(), HS_FLAG_SOM_LEFTMOST);
  std::vector<unsigned> ids(texts.size());
  std::iota(ids.begin(), ids.end(), 0U);

  hs_database_t* database = nullptr;
  hs_compile_error_t* flaw = nullptr;
  if (hs_compile_multi(texts.data(), flags.data(), ids.data(), static_cast<unsigned>(texts.size()),
                       HS_MODE_BLOCK, nullptr, &database, &flaw) != HS_SUCCESS) {
    const Handle<hs_compile_error_t, hs_free_compile_error> owned(flaw);
    return Error{flaw != nullptr ? flaw->message : "this processor cannot run the scanner"};
  }
  Matcher matcher;
  matcher.database_.reset(database, hs_free_database);
  return matcher;
}

void Matcher::scan(std::string_view text, const Visitor& visit) const {
  // It grows to suit every database that this thread uses.
  thread_local Handle<hs_scratch_t, hs_free_scratch> scratch;
  if (text.empty()) return;
  hs_scratch_t* space = scratch.release();
  const hs_error_t made = hs_alloc_scratch(database_.get(), &space);
  scratch.reset(space);

  const auto report = [](unsigned id, unsigned long long begin, unsigned long long end, unsigned,
                         void* visitor) {
    (*static_cast<const Visitor*>(visitor))(id, begin, end);
    return 0;
  };
  if (made != HS_SUCCESS ||
      hs_scan(database_.get(), text.data(), static_cast<unsigned>(text.size()), 0, space, report,
              const_cast<Visitor*>(&visit)) != HS_SUCCESS) {
    throw std::runtime_error("the scanner has failed");
  }
}

}  // namespace egret::proxy
