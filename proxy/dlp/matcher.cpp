#include "proxy/dlp/matcher.h"

#include <hs.h>

#include <atomic>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "base/handle.h"

namespace egret::proxy {
namespace {

// One working space grows to suit every database that this thread uses. Fitting it takes a checksum
// of the whole database, so that is done once for each. Null after a failure.
hs_scratch_t* scratch_for(const hs_database& database, std::size_t serial) {
  thread_local Handle<hs_scratch_t, hs_free_scratch> scratch;
  thread_local std::vector<bool> suits;
  if (serial < suits.size() && suits[serial]) return scratch.get();
  hs_scratch_t* space = scratch.release();
  const bool made = hs_alloc_scratch(&database, &space) == HS_SUCCESS;
  scratch.reset(space);
  if (!made) suits.clear();
  suits.resize(std::max(suits.size(), serial + 1));
  suits[serial] = made;
  return made ? space : nullptr;
}

}  // namespace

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
  static std::atomic<std::size_t> compiled;
  matcher.serial_ = compiled++;
  matcher.database_.reset(database, hs_free_database);
  return matcher;
}

void Matcher::scan(std::string_view text, const Visitor& visit) const {
  if (text.empty()) return;
  const auto report = [](unsigned id, unsigned long long begin, unsigned long long end, unsigned,
                         void* visitor) {
    (*static_cast<const Visitor*>(visitor))(id, begin, end);
    return 0;
  };
  if (hs_scan(database_.get(), text.data(), static_cast<unsigned>(text.size()), 0,
              scratch_for(*database_, serial_), report,
              const_cast<Visitor*>(&visit)) != HS_SUCCESS) {
    throw std::runtime_error("the scanner has failed");
  }
}

}  // namespace egret::proxy
