// A request that a person has described, for `policy explain` and `tests`. It is made into the
// bytes that a client would send, and those go to the gateway's own judge.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/deep/judge.h"
#include "policy/typed_request.h"

namespace egret::policy {

struct Sketch {
  std::string method;  // May be empty with a shorthand, which implies POST.
  std::string url;     // Or `stdio/NAME`, for a server behind `egret mcp`.
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<std::string> body;

  // The shorthands. Only `push` and `deletes` go together, and only `model` goes with a body.
  std::vector<std::string> push;
  std::vector<std::string> deletes;
  std::optional<std::string> tool;
  std::optional<std::string> arguments;  // A JSON object.
  std::optional<std::string> graphql;
  std::optional<std::string> model;

  // Takes `[METHOD ]URL`.
  void aim_at(std::string_view target);
};

class Sample {
 public:
  static Result<Sample> of(const Sketch& sketch);

  const std::optional<std::string>& local_server() const { return local_server_; }

  // `POST https://example.com/a?b` or `stdio/NAME`.
  std::string text() const;

  // A tunnel, if the policy would carry it in one.
  Query query(const Policy& policy) const;

  // Its `acts` include those that no rule made the judge read.
  Ruling judge(const Policy& policy) const;

  // Whether it has no body, though its method takes one and the policy would read that.
  bool lacks_body(const Policy& policy) const;

  // The narrowest rule that would allow it, or empty.
  std::string suggestion(const Policy& policy, Ruling ruling) const;

 private:
  Status aim(const Sketch& sketch, bool implies_post);
  Status add_headers(const Sketch& sketch);
  Status add_body(const Sketch& sketch);
  void add_usual_header(std::string_view name, std::string_view value);
  Ruling judge_as(std::string_view method, const Policy& policy) const;

  TypedRequest request_;  // For a local server, a POST to no host.
  std::optional<std::string> local_server_;
  http::Headers headers_;
  std::string body_;
};

}  // namespace egret::policy
