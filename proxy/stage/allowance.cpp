#include "proxy/stage/allowance.h"

#include <algorithm>

#include "net/mailbox.h"
#include "net/wait.h"
#include "proxy/agent.h"

namespace egret::proxy {
namespace {

std::optional<std::uint64_t> known_upload_size(const Request& request) {
  const http::Extent& body = request.head.body;
  if (request.body) return request.body->size();
  if (body.is_empty() || body.kind == http::Extent::Kind::sized) return body.size;
  return std::nullopt;
}

std::vector<const policy::Rate*> rates_for(const Request& request) {
  std::vector<const policy::Rate*> rates;
  for (const policy::Rate& rate : request.agent->policy.rates) {
    std::size_t uses = rate.uses(request.query(), request.decision);
    for (const std::string& method : request.other_methods)
      uses = std::max(uses, rate.uses(request.query_as(method), request.decision));
    rates.insert(rates.end(), uses, &rate);
  }
  return rates;
}

class UploadCount final : public BodyFilter {
 public:
  explicit UploadCount(Spending& spending) : spending_(spending) {}

  Result<std::string_view> pass(std::string_view bytes, bool /*last*/) override {
    if (auto denial = spending_.admit_upload(bytes.size())) return Error{denial->detail, EDQUOT};
    return bytes;
  }

 private:
  Spending& spending_;
};

}  // namespace

bool Allowance::holds(const Request& request) const {
  return post_ == Post::after_approval || request.decision.asks();
}

net::Task<std::optional<Denial>> Allowance::wait(Request& request, Journal& /*journal*/) const {
  Spending& spending = request.agent->oversight->spending;
  const auto rates = rates_for(request);
  const std::uint64_t size = known_upload_size(request).value_or(0);
  const auto attempt = [&] {
    return post_ == Post::after_approval ? spending.admit(rates, size)
                                         : spending.objection(rates, size);
  };
  auto refusal = attempt();
  for (const net::Time deadline = net::Clock::now() + Spending::lease_patience;
       Spending::awaits_lease(refusal) && net::Clock::now() < deadline; refusal = attempt()) {
    net::Mailbox<bool> mailbox;
    spending.when_leased(mailbox.sender());
    co_await net::within(deadline - net::Clock::now(), mailbox.receive());
  }
  co_return refusal;
}

std::unique_ptr<BodyFilter> Allowance::watch_upload(const Request& request,
                                                    Findings& /*findings*/) const {
  if (known_upload_size(request)) return nullptr;
  return std::make_unique<UploadCount>(request.agent->oversight->spending);
}

}  // namespace egret::proxy
