#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "audit/event.h"
#include "audit/timestamp.h"

namespace egret::audit::report {

// What a review needs of an event. The texts are views of it.
struct Exchange {
  enum class Kind { request, connection, lookup, suppressed, gap, finding };

  // Nothing for an event of any other kind, or one with no readable time.
  static std::optional<Exchange> of(const Event& event);

  bool is_request() const { return kind == Kind::request; }
  bool succeeded() const;

  // Whether it is a request whose method is meant to send something.
  bool writes() const;

  // Whether its body is the ordinary work of a service that the operator chose: a call to a model
  // under the operator's credential, a git fetch that got an answer, or whatever a preset allows.
  bool is_routine() const;

  // The method and the shape of the path, which like requests share: `POST /repos/**/comments`.
  std::string route() const;

  const Event* event = nullptr;
  Kind kind = Kind::request;
  Time time;
  bool allowed = false;
  bool denied = false;
  std::string_view run;
  std::string_view host;
  std::string_view destination;  // The host, or the group that Destinations put it in.
  std::string_view method;
  std::string_view path;
  std::string_view query;
  std::string_view reason;
  std::string_view preset;
  std::span<const std::string> credentials;
  std::int64_t status = 0;
  std::uint64_t count = 1;  // How many denials or lost records it stands for.
  std::uint64_t bytes_out = 0;
  std::uint64_t bytes_in = 0;
};

// `512 B`, `1.5 KiB`, `340 MiB`.
std::string size_text(std::uint64_t bytes);

}  // namespace egret::audit::report
