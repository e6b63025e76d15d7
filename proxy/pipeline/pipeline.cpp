#include "proxy/pipeline/pipeline.h"

#include <algorithm>

#include "proxy/limits.h"
#include "proxy/pipeline/cleared_request.h"
#include "proxy/pipeline/deputy_origin.h"
#include "proxy/pipeline/filtered_origin.h"
#include "proxy/pipeline/judgement.h"
#include "proxy/pipeline/metered_origin.h"
#include "proxy/pipeline/normalise.h"
#include "proxy/pipeline/replies.h"
#include "proxy/pipeline/request_log.h"
#include "proxy/pipeline/whole_body.h"

namespace egret::proxy {
namespace {

// Whether a failure allows another try, and what that one should do otherwise.
bool plan_retry(const Failure& failure, const http::RequestHead& head, Pool::Wish& wish) {
  if (failure.side != Side::origin) return false;
  switch (failure.kind) {
    case Failure::Kind::unprocessed: return true;
    case Failure::Kind::needs_http1: return !std::exchange(wish.http1, true);
    case Failure::Kind::unanswered:
      return http::is_idempotent(head.method) && !std::exchange(wish.fresh, true);
    default: return false;
  }
}

}  // namespace

// One request's way through the phases.
class Pipeline::Passage : public net::Link {
 public:
  Passage(Pipeline& pipeline, ClientExchange& client, const Entry& entry)
      : pipeline_(pipeline),
        pool_(pipeline.pool_),
        client_(client),
        entry_(entry),
        request_{pipeline.agent_, std::move(client.head()), entry.target.value_or(Destination{}),
                 entry.carriage, entry.cleartext_http2},
        frames_(client.body(), Side::client),
        upload_(request_.head.is_websocket() ? frames_ : client.body(), request_.head.body),
        log_(pipeline.journal_, entry, request_, upload_),
        claim_(pipeline.share_.memory()) {
    upload_.spare(pipeline.share_.memory());
    ++pipeline_.passages_;
    ++pipeline_.begun_;
  }
  ~Passage() { --pipeline_.passages_; }

  // Admit, normalise, decide, and inspect unless that needs the body. None of these waits.
  std::optional<Denial> judge() {
    const bool has_room = claim_.resize(cost(), Need::new_work);
    may_reply_ = has_room || claim_.resize(cost(), Need::connection);
    if (const auto& flaw = client_.flaw()) {
      return flaw->too_large ? Denial{"head_too_large", flaw->message, 431}
                             : bad_request(flaw->message);
    }
    if (auto denial = normalise(request_, entry_)) return denial;
    if (auto denial = pipeline_.kill_switch().objection()) return denial;
    if (!has_room) return over_share(out_of_memory(Side::client));
    if (pipeline_.passages_ > limits::requests) {
      return Denial{"too_many_connections",
                    fmt::format("this agent has {} requests in progress", limits::requests), 503};
    }
    // A client that has merely given up is judged like any other, and recorded as cancelled.
    const auto first = upload_.take();
    if (!upload_.rewind() && first.error().kind == Failure::Kind::malformed) {
      return bad_request(first.error().message);
    }
    decide(request_);
    if (!needs_body(request_) && !needs_prefix(request_)) {
      if (request_.decision.denied() && first && !first->bytes.empty())
        request_.body = std::make_shared<const std::string>(first->bytes);  // For its findings.
      // A request that turns out to await approval needs its body after all.
      auto denial = inspect_within_share();
      if (denial || !request_.decision.asks() || !needs_body(request_)) return denial;
    }
    request_.agent->leaks.note_request_line(request_);  // For its record, if its body never comes.
    whole_.emplace(pipeline_.share_.memory());
    request_.is_body_due = true;
    return std::nullopt;
  }

  net::Task<> refuse(Denial denial) {
    leave();
    // Too large to be held, it can still be allowed.
    if (denial.reason == "body_too_large" && request_.decision.reason == "no_rule")
      denial.suggested_rule = policy::suggest_rule(request_.query());
    request_.agent->leaks.note_refusal(request_, denial);
    Reply reply = denial_reply(request_, denial);
    denial.status = reply.head.status;
    may_reply_ = may_reply_ && claim_.resize(cost() + reply.body.size(), Need::connection);
    // The answer is the same whether or not the record could be written.
    static_cast<void>(co_await pipeline_.journal_.commit(log_.deny(denial)));
    if (!may_reply_) co_return;
    if (reply.follows_body && request_.prefix && !request_.body)
      static_cast<void>(co_await net::within(limits::whole_body_time, discard(upload_)));
    co_await send_reply(client_, std::move(reply));
  }

  // Inspect the body, wait, resolve and vet, record, add credentials, send.
  net::Task<> forward() {
    pipeline_.allowed_.append(*this);
    while (request_.is_body_due) {
      upload_.commit();
      PrefixTest is_enough = needs_body(request_) ? PrefixTest() : needs_prefix(request_);
      auto read = co_await whole_->read(client_, request_.head, upload_, std::move(is_enough));
      if (!read) co_return co_await give_up(read.error());
      hold(std::move(*read));
      Pace& pace = pipeline_.share_.pace();
      while (pace.is_resting()) co_await pace.rest_ends();
      if (auto denial = pace.count([this] { return inspect_within_share(); }))
        co_return co_await refuse(std::move(*denial));
      // A request that turns out to await approval needs the rest of its body after all.
      request_.is_body_due = !request_.body && request_.decision.asks() && needs_body(request_);
    }
    for (const auto& gate : request_.agent->stages.gates) {
      if (!gate->holds(request_)) continue;
      auto denial = co_await gate->wait(request_, pipeline_.journal_);
      if (denial) co_return co_await refuse(std::move(*denial));
    }
    auto route = co_await Route::find(pipeline_.resolver_, request_.agent->policy.upstream,
                                      request_.destination);
    if (!route) co_return co_await give_up(route.error());
    route_ = &*route;
    if (auto denial = check_route()) co_return co_await refuse(std::move(*denial));

    const audit::Sequence intent = log_.intend(route->addresses().front().text());
    const auto receipt = co_await pipeline_.journal_.commit(intent);
    if (!receipt) co_return co_await refuse_unrecorded(receipt.error());

    const ClearedRequest& cleared =
        cleared_.emplace(std::move(request_), std::move(*route), *receipt);
    route_ = &cleared.route();
    log_.follow(cleared.request());
    const Progress sent = co_await send(cleared);
    if (!sent) co_await fail(sent.error());
  }

  // Ends when forward() is to be given up.
  net::Task<> interruption() { co_await net::until(client_.hang_up(), revocation()); }

  // The pipeline has a new snapshot, or the kill switch has been thrown.
  void reconsider() {
    using Degree = KillSwitch::Degree;
    if (!objection_) {
      objection_ = pipeline_.kill_switch().objection(cleared_ ? Degree::expired : Degree::stopped);
      is_halted_ = objection_.has_value();
    }
    if (!objection_ && request().agent != pipeline_.agent_)
      objection_ = objection_of(pipeline_.agent_, request(), route_);
    if (objection_) revoked_.set();
  }

  // Whether forward() was given up for the sake of that, before it had an answer of its own.
  bool is_revoked() const { return objection_ && !alone(); }

  void note_cut_off(std::string cause) { log_.end(audit::Outcome::cut_off, std::move(cause)); }

  net::Task<> break_off() {
    leave();
    const Denial& denial = objection_.value();
    if (!log_.has_intent()) co_return co_await refuse(denial);
    note_cut_off((is_halted_ ? "" : "closed by a new policy: ") + denial.detail);
    if (client_.has_responded()) co_return;
    Reply reply = denial_reply(request(), denial);
    log_.delivery().status = reply.head.status;
    co_await send_reply(client_, std::move(reply));
  }

 private:
  const Request& request() const { return cleared_ ? cleared_->request() : request_; }
  net::Task<> revocation() { co_await revoked_.wait(); }

  // The head is copied as it is written out.
  std::size_t cost() const {
    const http::RequestHead& head = request_.head;
    return limits::request_cost + 2 * (head.target.size() + head.headers.bytes()) +
           request_.weight_of_acts();
  }

  // A small compressed body can name a great many acts.
  std::optional<Denial> inspect_within_share() {
    auto denial = inspect(request_);
    if (denial || !request_.ruling || claim_.resize(cost(), Need::work_begun)) return denial;
    request_.ruling.reset();
    request_.acts = {};
    return over_share(out_of_memory(Side::client));
  }

  void hold(WholeBody::Read read) {
    request_.is_body_due = false;
    if (!read.is_whole) upload_.put_back(*read.text);
    (read.is_whole ? request_.body : request_.prefix) = std::move(read.text);
    if (read.is_whole && request_.agent->policy.may_ask()) request_.trailers = upload_.trailers();
  }

  std::optional<Denial> check_route() const {
    const auto is_own = [this](const Endpoint& address) {
      return reaches_own_listener(address, pipeline_.own_listeners_);
    };
    if (std::ranges::any_of(route_->addresses(), is_own)) {
      return Denial{"gateway_address", "that address is one of the gateway's own listeners"};
    }
    if (pipeline_.dashboards_.is_among(*route_, request_.destination))
      return Denial{"gateway_address", "that address is egret's own dashboard"};
    if (auto denial = pipeline_.kill_switch().objection()) return denial;
    // The policy may have changed while the name was being resolved.
    if (request_.agent == pipeline_.agent_) return std::nullopt;
    return objection_of(pipeline_.agent_, request_, route_);
  }

  net::Task<Progress> send(const ClearedRequest& cleared) {
    const Request& request = cleared.request();
    Pool::Wish wish;
    for (int tries = 1;; ++tries) {
      Injection injection(request.head);
      Pool::Exchange origin;
      if (request.deputy != nullptr) {
        origin = std::make_unique<DeputyOrigin>(request, pipeline_.journal_);
      } else {
        EGRET_CO_ASSIGN(origin, co_await pool_->begin(cleared, wish));
      }
      if (request.head.expects_continue && tries == 1 && !whole_) {
        const http::ResponseHead go_on{100, "Continue"};
        EGRET_CO_TRY(co_await client_.send_interim(go_on));
      }
      inject(request, injection);
      FilteredOrigin filtered(*origin, request, log_.later_findings(), pipeline_.share_.memory());
      MeteredOrigin metered(filtered, pipeline_.share_, request.body != nullptr);
      auto relayed = co_await relay(client_, metered, injection.head(), injection.fields(), upload_,
                                    log_.delivery());
      if (relayed || tries == limits::tries || !plan_retry(relayed.error(), request.head, wish) ||
          !upload_.rewind()) {
        co_return relayed;
      }
    }
  }

  void inject(const Request& request, Injection& injection) {
    for (const auto& inspector : request.agent->stages.inspectors) {
      auto filter = inspector->watch_upload(request, log_.later_findings());
      if (filter) injection.upload_filters.push_back(std::move(filter));
    }
    for (const auto& injector : request.agent->stages.injectors)
      injector->inject(request, injection);
    std::optional<std::string_view> text;
    if (request.body) text = injection.body() ? injection.body()->reveal() : *request.body;
    upload_.substitute(text, injection.upload_filters);
  }

  net::Task<> give_up(const std::variant<Denial, Failure>& lack) {
    const auto* denial = std::get_if<Denial>(&lack);
    if (denial != nullptr) return refuse(*denial);
    const auto& failure = std::get<Failure>(lack);
    return failure.is_over_share() ? refuse(over_share(failure)) : fail(failure);
  }

  net::Task<> fail(const Failure& failure) {
    using audit::Outcome;
    leave();
    const bool refused = failure.is_refusal();
    if (refused) log_.refuse_rest(request(), refusal_of(failure));
    if (failure.is_over_share()) log_.refuse_rest(request(), over_share(failure));
    if (failure.side == Side::client && failure.kind != Failure::Kind::malformed && !refused &&
        !failure.is_over_share()) {
      log_.end(Outcome::cancelled, failure.message);
    } else if (client_.has_responded()) {
      log_.end(Outcome::cut_off, failure.message);
    } else {
      Reply reply = failure_reply(request(), failure);
      log_.delivery().status = reply.head.status;
      log_.end(refused ? Outcome::cut_off : Outcome::failed, failure.message);
      co_await send_reply(client_, std::move(reply));
    }
  }

  // The intent may yet be written, when the log recovers. Its outcome says that it was not sent.
  net::Task<> refuse_unrecorded(const Error& cause) {
    leave();
    const Denial denial{"audit_unavailable", "the audit log cannot be written", 503};
    log_.delivery().status = denial.status;
    log_.end(audit::Outcome::failed, cause.message);
    pipeline_.journal_.tally_denial(request_.summary(), {denial.reason, cause.message});
    co_await send_reply(client_, denial_reply(request_, denial));
  }

  Pipeline& pipeline_;
  const std::shared_ptr<Pool> pool_;
  ClientExchange& client_;
  const Entry& entry_;
  Request request_;
  WebSocketBody frames_;
  Upload upload_;
  RequestLog log_;
  Claim claim_;
  bool may_reply_ = true;  // A reply that its client leaves unread holds memory too.
  std::optional<WholeBody> whole_;
  const Route* route_ = nullptr;
  std::optional<ClearedRequest> cleared_;
  std::optional<Denial> objection_;
  bool is_halted_ = false;
  net::Latch revoked_;
};

Pipeline::Pipeline(std::shared_ptr<const Agent> agent, Journal& journal, Share& share,
                   net::Resolver& resolver, std::span<const Endpoint> own_listeners)
    : agent_(std::move(agent)),
      journal_(journal),
      share_(share),
      resolver_(resolver),
      own_listeners_(own_listeners),
      pool_(std::make_shared<Pool>(agent_->roots, share)) {
  screen_names();
  journal_.report_to(agent_->oversight->news);
}

void Pipeline::screen_names() {
  journal_.screen_names_with([agent = agent_](std::string_view name, Findings& findings) {
    return agent->leaks.note_name(name, findings);
  });
}

void Pipeline::adopt(std::shared_ptr<const Agent> agent) {
  if (agent == agent_) return;
  if (agent->roots != agent_->roots) pool_ = std::make_shared<Pool>(agent->roots, share_);
  agent_ = std::move(agent);
  screen_names();
  review();
}

void Pipeline::review() { for_each_allowed(&Passage::reconsider); }

void Pipeline::expect_cut_off(const std::string& cause) {
  for_each_allowed([&cause](Passage& passage) { passage.note_cut_off(cause); });
}

void Pipeline::for_each_allowed(const std::function<void(Passage&)>& act) {
  for (net::Link* link = &allowed_.first(); link != &allowed_; link = &link->first()) {
    act(static_cast<Passage&>(*link));
  }
}

net::Task<> Pipeline::handle(ClientExchange& client, const Entry& entry) {
  Pace& pace = share_.pace();
  while (pace.is_resting()) co_await pace.rest_ends();
  Passage passage(*this, client, entry);
  if (auto denial = pace.count([&passage] { return passage.judge(); })) {
    co_await passage.refuse(std::move(*denial));
  } else {
    const bool finished = co_await net::until(passage.forward(), passage.interruption());
    if (!finished && passage.is_revoked()) co_await passage.break_off();
  }
}

}  // namespace egret::proxy
