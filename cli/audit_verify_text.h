#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "audit/verifier.h"

namespace egret::cli {

// `FILE:LINE: STATE: why`, or empty if there is nothing to remark on.
std::string remark_on(const audit::FileReport& report);

class VerifyTotals {
 public:
  void add(const audit::FileReport& report);

  std::size_t files() const { return files_; }
  std::size_t damaged() const { return damaged_; }
  std::size_t records() const { return records_; }

  // The verdict, and then who signed.
  std::vector<std::string> summary() const;
  std::vector<std::string> summary_of_fleet()
      const;  // Which has no ledger, and too many keys to list.

 private:
  std::string verdict() const;

  std::size_t files_ = 0;
  std::size_t damaged_ = 0;
  std::size_t records_ = 0;
  std::size_t unsigned_chains_ = 0;
  bool has_ledger_ = false;
  bool is_bundle_ = false;
  bool key_is_known_ = false;
  std::set<std::string> chains_;
  std::set<std::string> keys_;
  std::map<audit::FileReport::State, std::size_t> by_state_;
};

}  // namespace egret::cli
