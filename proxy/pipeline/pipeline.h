#pragma once

#include <functional>
#include <memory>
#include <span>

#include "net/resolver.h"
#include "proxy/agent.h"
#include "proxy/codec/exchange.h"
#include "proxy/origin/own_listeners.h"
#include "proxy/origin/pool.h"
#include "proxy/pipeline/journal.h"
#include "proxy/share/share.h"

namespace egret::proxy {

// Takes every request, from every protocol and entry point, through the same phases:
//
//   admit, normalise, decide, inspect, wait, resolve and vet, record, add credentials, send,
//   filter, record
class Pipeline {
 public:
  // `own_listeners` are never dialled, and must outlive the pipeline.
  Pipeline(std::shared_ptr<const Agent> agent, Journal& journal, Share& share,
           net::Resolver& resolver, std::span<const Endpoint> own_listeners);

  // Answers the client's current request, unless the client gives up first.
  net::Task<> handle(ClientExchange& client, const Entry& entry);

  // Applies `agent` from now on, and ends the requests in progress that it would not allow.
  void adopt(std::shared_ptr<const Agent> agent);

  // Ends the requests in progress that the agent's kill switch objects to.
  void review();

  // The requests in progress are about to be cancelled for this cause, and not by their clients.
  void expect_cut_off(const std::string& cause);

  const policy::Policy& policy() const { return agent_->policy; }
  std::size_t in_progress() const { return passages_; }
  std::uint64_t begun() const { return begun_; }

 private:
  class Passage;

  const KillSwitch& kill_switch() const { return agent_->oversight->kill_switch; }
  void screen_names();
  void for_each_allowed(const std::function<void(Passage&)>& act);

  std::shared_ptr<const Agent> agent_;
  Journal& journal_;
  Share& share_;
  net::Resolver& resolver_;
  std::span<const Endpoint> own_listeners_;
  Dashboards dashboards_;
  std::shared_ptr<Pool> pool_;  // Replaced with the roots that its connections were verified by.
  std::size_t passages_ = 0;

  std::uint64_t begun_ = 0;
  net::Link allowed_;  // The passages that a new policy could end.
};

}  // namespace egret::proxy
