#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/destination.h"
#include "http/head.h"
#include "policy/deep/judge.h"
#include "proxy/aws/signature.h"
#include "proxy/pipeline/findings.h"
#include "vault/credential.h"

namespace egret::proxy {

struct Agent;
class Deputy;
class Dialect;
struct ModelCall;

// What a connection has said about where its requests go, before any of them is read.
struct Entry {
  std::string client;  // Its address and port.

  // What it asked for with CONNECT, or dialled directly. Nothing while it speaks to the proxy
  // itself, where each request names its own destination.
  std::optional<Destination> target;
  std::optional<Host> server_name;  // From TLS.
  policy::Carriage carriage = policy::Carriage::http;
  bool cleartext_http2 = false;

  // It has no target, yet believes that it has reached port 80 of the origin that Host names.
  bool transparent = false;
};

// What is said of a request in the log and in messages.
struct Shown {
  std::string method;
  std::string host;
  std::string path;
  std::string query;
};

// A request on its way through the pipeline.
struct Request {
  std::shared_ptr<const Agent> agent;
  http::RequestHead head;  // Once normalised: the target in origin form, and one Host.
  Destination destination;
  policy::Carriage carriage = policy::Carriage::http;
  bool cleartext_http2 = false;
  policy::Decision decision;
  std::shared_ptr<const policy::Ruling> ruling;  // If rules have looked into it.
  std::vector<std::string> acts;                 // What a record may say of those that it has.
  std::vector<std::string> other_methods;        // What its origin might take its method to be.
  std::vector<const vault::Credential*> credentials;  // Those that it will carry.
  Findings findings;
  std::shared_ptr<const Shown> shown;  // Set if any of those has the text of a finding in it.

  vault::Moment time = vault::moment_now();  // When it came.
  std::shared_ptr<const std::string> body;   // All of it, if an inspector needs that. If the policy
                                             // denies the request, what had come.
  std::shared_ptr<const std::string> prefix;  // Or its start, if an inspector needs only that.
  bool is_body_due = false;                   // Either of them is still being read.
  http::Headers trailers;  // Those of a whole body, if the policy may ask about it.
  std::shared_ptr<const aws::Checked> signature;  // The agent's, if it is to be signed again.
  const Deputy* deputy = nullptr;
  const Dialect* dialect = nullptr;
  std::shared_ptr<const ModelCall> model_call;  // If its path is one at which a model answers.
  bool is_inspected = false;                    // Kept only where the policy may ask.
  std::string approval;  // The id of the prompt that it has waited at, or that covers it.

  // The values of those credentials that have a lease.
  std::vector<std::pair<const vault::Credential*, std::shared_ptr<const vault::Grant>>> grants;

  void carry(const vault::Credential& credential);
  bool carries(const vault::Credential* credential) const;
  std::string_view real_value(const vault::Credential& carried, vault::Role role) const;

  std::string_view method() const {
    return head.is_websocket() ? std::string_view("WEBSOCKET") : head.method;
  }
  policy::Query query() const { return query_as(method()); }
  policy::Query query_as(std::string_view other) const {
    return {other, destination, head.path(), carriage};
  }

  bool is_read_as(policy::Subject subject) const { return ruling && ruling->read_as.has(subject); }

  // The memory that its acts keep for as long as it lives.
  std::size_t weight_of_acts() const;

  // `GET https://example.com/path`, short and fit for one line of a terminal.
  std::string summary() const;
};

}  // namespace egret::proxy
