#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "audit/event.h"
#include "audit/format.h"
#include "audit/index/sqlite.h"

namespace egret::audit::index {

// Turns the lines of a chain into rows. Give it them in order, within a transaction.
class RecordLoader {
 public:
  static Result<RecordLoader> open(Connection& database);

  // The lines that follow are this chain's. Call flush() first.
  void begin(std::string chain) { chain_ = std::move(chain); }

  // `latest` is the latest time in the chain so far, and is kept so. False if `line` is no record.
  Result<bool> add(std::int64_t id, std::string_view line, std::string& latest);

  // Stores the requests that still await an outcome. Until then they take memory.
  Status flush();

 private:
  Status add_event(std::int64_t id, const Frame& frame, const Event& event, std::string& latest);
  Status add_outcome(std::int64_t at, const Event& outcome);
  Status add_tags(std::int64_t id, const Event& record);
  Result<std::optional<std::int64_t>> take_intent(std::int64_t sequence);
  const std::string& key_of_host(std::string_view host);

  Statement insert_record_;
  Statement insert_outcome_;
  Statement mark_stopped_;
  Statement insert_tag_;
  Statement insert_details_;
  Statement insert_awaiting_;
  Statement take_awaiting_;
  std::string chain_;
  std::unordered_map<std::int64_t, std::int64_t> awaiting_;  // Ids, by seq.
  std::string last_host_;
  std::string last_host_key_;
};

}  // namespace egret::audit::index
