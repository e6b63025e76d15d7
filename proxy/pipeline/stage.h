// The hooks through which a feature joins the pipeline. A stage sees a Request, never a socket or
// an HTTP version. It can narrow the policy's decision. Only the operator's answer, where the
// decision is to ask, ever widens one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "http/head.h"
#include "net/task.h"
#include "proxy/pipeline/body_filter.h"
#include "proxy/pipeline/denial.h"
#include "proxy/pipeline/injection.h"
#include "proxy/pipeline/replies.h"
#include "proxy/pipeline/request.h"

namespace egret::proxy {

class Journal;

// Is shown the start of a body as it grows, and says when that is enough. It bounds the length.
using PrefixTest = std::function<bool(std::string_view)>;

// Looks at a well-formed request before anything is resolved or sent. It also sees those that the
// policy denies, so that their records have their findings.
class Inspector {
 public:
  virtual ~Inspector() = default;

  // If any says yes, a request that the policy allows has its whole body before any inspects it.
  virtual bool needs_body(const Request& /*request*/) const { return false; }

  // Otherwise, if any gives a test, a request has that much of its body first, even if the policy
  // denies it. The rest streams.
  virtual PrefixTest needs_prefix(const Request& /*request*/) const { return {}; }

  virtual std::optional<Denial> inspect(Request& request) const = 0;

  // A filter for each try of a cleared request's body, or null. It sees the body before any real
  // value is added to it, unless that is whole. `findings` go into the outcome, and outlive it.
  virtual std::unique_ptr<BodyFilter> watch_upload(const Request& /*request*/,
                                                   Findings& /*findings*/) const {
    return nullptr;
  }
};

// Suspends a request that has passed inspection, before anything is resolved or sent.
class Gate {
 public:
  virtual ~Gate() = default;
  virtual bool holds(const Request& request) const = 0;
  virtual net::Task<std::optional<Denial>> wait(Request& request, Journal& journal) const = 0;
};

// Answers a cleared request in its origin's place. An inspector names one in the request.
class Deputy {
 public:
  virtual ~Deputy() = default;
  virtual net::Task<Result<Reply>> answer(const Request& request, Journal& journal) const = 0;
};

// Words a refusal in the client's own protocol. An inspector names one in the request.
class Dialect {
 public:
  virtual ~Dialect() = default;

  // `message` says all that a plain refusal would. Nothing means that a plain one must do.
  virtual std::optional<Reply> refusal(const Request& request, const Denial& denial,
                                       std::string_view message) const = 0;
};

// Adds real credentials to a request that has been cleared, afresh for each try.
class Injector {
 public:
  virtual ~Injector() = default;
  virtual void inject(const Request& request, Injection& injection) const = 0;
};

// A filter's dealings with the body of one final response.
class ResponseFilter : public BodyFilter {
 public:
  // Whether the head should wait a moment, in case the body is small and comes whole.
  virtual bool prefers_whole() const = 0;

  // If it does, this is called first. A result takes the body's place, as a body with no coding,
  // and pass() is then not called.
  virtual std::optional<std::string> rewrite(std::string_view whole) = 0;

  // Asked after rewrite(): why the client may have none of the response.
  virtual std::optional<std::string> refusal() const { return std::nullopt; }

  virtual void filter_trailers(http::Headers& trailers) = 0;
};

// Sees each of the origin's responses, interim ones too, before the client does.
class Filter {
 public:
  virtual ~Filter() = default;

  // An error keeps the response from the client, who gets 502 with its message.
  // `findings` go into the request's outcome, and outlive the result of open_body().
  virtual Status filter_head(const Request& request, http::ResponseHead& response,
                             Findings& findings) const = 0;

  // Null if it has no interest in the body.
  virtual Result<std::unique_ptr<ResponseFilter>> open_body(const Request& /*request*/,
                                                            const http::ResponseHead& /*response*/,
                                                            Findings& /*findings*/) const {
    return nullptr;
  }
};

struct Stages {
  std::vector<std::shared_ptr<const Inspector>> inspectors;
  std::vector<std::shared_ptr<const Gate>> gates;
  std::vector<std::shared_ptr<const Injector>> injectors;
  std::vector<std::shared_ptr<const Filter>> filters;
};

}  // namespace egret::proxy
