#include "proxy/stage/phantom_swap.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace egret::proxy {
namespace {

bool lists_header(const std::vector<std::string>& headers, std::string_view name) {
  return std::any_of(headers.begin(), headers.end(),
                     [name](const std::string& listed) { return iequals(listed, name); });
}

// The text of a header in which a phantom may lie.
class Carrier {
 public:
  explicit Carrier(std::string_view value) : value_(value) {
    constexpr std::string_view scheme = "basic ";
    if (!istarts_with(value, scheme)) return;
    const std::string_view encoded = trim(value.substr(scheme.size()));
    decoded_ = from_base64(encoded);
    // Some clients put a bare token after `Basic`, which may happen to be valid base64.
    if (decoded_ && !contains(*decoded_, ":")) decoded_.reset();
    prefix_ = value.substr(0, value.size() - encoded.size());
  }

  std::string_view text() const { return decoded_ ? *decoded_ : value_; }

  // The header's value, given a new text().
  Secret wrap(Secret text) const {
    if (!decoded_) return text;
    Secret value(prefix_);
    value.append(to_base64(text).reveal());
    return value;
  }

 private:
  std::string_view value_;
  std::string_view prefix_;
  std::optional<std::string> decoded_;
};

bool is_among(const std::vector<const vault::Credential*>& list, const vault::Credential* one) {
  return std::find(list.begin(), list.end(), one) != list.end();
}

bool may_carry(const Request& request, const vault::Credential& credential) {
  const auto is_bound_for = [&](std::string_view method) {
    // The answer to a TRACE is the request itself.
    return !iequals(method, "TRACE") && credential.spec.hosts.match(request.query_as(method));
  };
  const auto& others = request.other_methods;
  return request.destination.scheme == Scheme::https && is_bound_for(request.method()) &&
         std::all_of(others.begin(), others.end(), is_bound_for);
}

}  // namespace

PhantomSwap::PhantomSwap(std::span<const vault::Credential> credentials) : index_(credentials) {
  for (const vault::Credential& credential : credentials) {
    for (const std::string& header : credential.spec.headers) {
      if (!is_watched(header)) other_headers_.push_back(header);
    }
  }
}

bool PhantomSwap::is_watched(std::string_view header) const {
  return vault::is_auth_header(header) || lists_header(other_headers_, header);
}

std::optional<Denial> PhantomSwap::inspect(Request& request) const {
  std::vector<const vault::Credential*> unbound;  // Each is matched once, however often it is sent.
  for (const http::Field field : request.head.headers) {
    if (!is_watched(field.name)) continue;
    const Carrier carrier(field.value);
    for (const auto& match : index_.find_all(carrier.text())) {
      const vault::Credential* credential = match.credential;
      if (!credential->spec.hosts.covers(request.destination)) {
        request.add_finding("phantom_misuse");
      } else if (lists_header(credential->spec.headers, field.name) &&
                 !is_among(request.credentials, credential) && !is_among(unbound, credential)) {
        (may_carry(request, *credential) ? request.credentials : unbound).push_back(credential);
      }
    }
  }
  for (const vault::Credential* credential : request.credentials) {
    if (credential->fault) return credential_unavailable(credential->spec.name);
  }
  return std::nullopt;
}

void PhantomSwap::inject(const Request& request, http::SecretFields& secrets) const {
  const http::Headers& headers = request.head.headers;
  for (std::size_t i = 0; i < headers.size() && !request.credentials.empty(); ++i) {
    if (!is_watched(headers[i].name)) continue;
    const Carrier carrier(headers[i].value);
    const std::string_view text = carrier.text();
    Secret swapped;
    std::size_t copied = 0;
    for (const auto& [offset, end, credential] : index_.find_all(text)) {
      if (!is_among(request.credentials, credential)) continue;
      if (!lists_header(credential->spec.headers, headers[i].name)) continue;
      swapped.append(text.substr(copied, offset - copied));
      swapped.append(credential->value.reveal());
      copied = end;
    }
    if (copied == 0) continue;
    swapped.append(text.substr(copied));
    secrets.push_back({i, carrier.wrap(std::move(swapped))});
  }
}

}  // namespace egret::proxy
