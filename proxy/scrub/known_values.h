#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "proxy/scrub/value_finder.h"
#include "vault/credential.h"

namespace egret::proxy {

// The real values that one agent must not see. They outlast its snapshots: a key that was replaced
// may still be good, and a stream that began before a key was added may yet show it.
// Safe to use from any thread.
class KnownValues {
 public:
  static constexpr std::size_t kept_for_each_name = 16;

  void learn(std::span<const vault::Credential> credentials);

  // Returns whether any of the grant's values is new.
  bool learn(const vault::Credential& credential, const vault::Grant& grant);

  // Keeps a finder up to date for one thread, at next to no cost.
  class View {
   public:
    explicit View(const KnownValues& values) : values_(values) {}
    const ValueFinder& finder();

   private:
    const KnownValues& values_;
    std::shared_ptr<const ValueFinder> finder_;
  };

 private:
  struct Known {
    Secret value;
    std::string phantom;
  };

  bool add(const vault::Credential& credential, vault::Role role, std::string_view value);
  void publish();

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, vault::Role>, std::vector<Known>> known_;  // Oldest first.
  std::shared_ptr<const ValueFinder> finder_ = std::make_shared<ValueFinder>();
  std::atomic<const ValueFinder*> latest_ = finder_.get();
};

}  // namespace egret::proxy
