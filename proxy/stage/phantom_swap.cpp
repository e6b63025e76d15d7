#include "proxy/stage/phantom_swap.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "http/query.h"
#include "proxy/stage/carrier.h"
#include "proxy/stage/credential_use.h"

namespace egret::proxy {
namespace {

using Match = PhantomIndex::Match;

// A refresh token or a client's secret goes to its token endpoint alone, and AWS's keys only sign.
bool is_swappable(const Match& match) {
  return match.credential != nullptr && match.credential->spec.type != vault::Type::aws_sigv4 &&
         (match.role == vault::Role::main || match.role == vault::Role::id_token);
}

// The phantoms that are the whole value of a parameter which their credential lists in `names`.
// Their offsets are in `text`, which holds the parameters.
std::vector<Match> matches_among(const std::vector<http::Parameter>& parameters,
                                 std::string_view text, const PhantomIndex& index,
                                 std::vector<std::string> vault::CredentialSpec::*names) {
  std::vector<Match> found;
  for (const http::Parameter& parameter : parameters) {
    if (!parameter.certain) continue;
    for (Match& match : index.find_all(parameter.value)) {
      if (match.end - match.offset != parameter.value.size()) continue;
      if (match.credential != nullptr &&
          std::ranges::count(match.credential->spec.*names, parameter.name) == 0) {
        continue;
      }
      match.offset = static_cast<std::size_t>(parameter.value.data() - text.data());
      match.end += match.offset;
      found.push_back(std::move(match));
    }
  }
  return found;
}

// `text` with the request's real values, which `write` appends. Nothing if it has none.
template <typename Write>
std::optional<Secret> with_real_values(std::string_view text, const std::vector<Match>& matches,
                                       const Request& request, Write write) {
  Secret swapped;
  std::size_t copied = 0;
  for (const Match& match : matches) {
    if (!is_swappable(match) || !request.carries(match.credential)) continue;
    const std::string_view value = request.real_value(*match.credential, match.role);
    if (value.empty()) continue;
    if (copied == 0) swapped.reserve(text.size() + value.size());
    swapped.append(text.substr(copied, match.offset - copied));
    write(swapped, value, match);
    copied = match.end;
  }
  if (copied == 0) return std::nullopt;
  swapped.append(text.substr(copied));
  return swapped;
}

}  // namespace

PhantomSwap::PhantomSwap(std::span<const vault::Credential> credentials, const PhantomIndex& index)
    : index_(index) {
  for (const vault::Credential& credential : credentials) {
    const vault::CredentialSpec& spec = credential.spec;
    uses_target_ = uses_target_ || !spec.queries.empty() || !spec.paths.empty();
    if (!spec.forms.empty()) with_forms_.push_back(&credential);
    for (const std::string& header : spec.headers) {
      if (!is_watched(header)) other_headers_.push_back(header);
    }
  }
}

bool PhantomSwap::is_watched(std::string_view header) const {
  return vault::is_auth_header(header) || has_word(other_headers_, header);
}

bool PhantomSwap::needs_body(const Request& request) const {
  const auto goes_there = [&request](const vault::Credential* credential) {
    return credential->spec.hosts.covers(request.destination);
  };
  return std::ranges::any_of(with_forms_, goes_there) && http::may_be_form(request.head);
}

std::optional<Denial> PhantomSwap::inspect(Request& request) const {
  std::optional<Denial> denial;
  std::vector<const vault::Credential*> unbound;  // Each is matched once, however often it is sent.
  const auto note = [&](const Match& match, bool in_place) {
    if (!denial) denial = objection_to_token(request, match);
    const vault::Credential* credential = match.credential;
    if (!in_place || !is_swappable(match) || request.carries(credential)) return;
    if (std::ranges::count(unbound, credential) > 0) return;
    (may_carry(request, *credential) ? request.credentials : unbound).push_back(credential);
  };
  for (const http::Field field : request.head.headers) {
    if (!is_watched(field.name)) continue;
    const Carrier carrier(field.value);
    for (const Match& match : index_.find_all(carrier.text())) {
      const vault::CredentialSpec* spec =
          match.credential != nullptr ? &match.credential->spec : nullptr;
      if (spec != nullptr && request.deputy == nullptr &&
          !spec->hosts.covers(request.destination)) {
        request.findings.add("phantom_misuse");
      }
      note(match, spec != nullptr && has_word(spec->headers, field.name));
    }
  }
  for (const Match& match : matches_in_target(request.head)) note(match, true);
  for (const Match& match : matches_in_form(request)) note(match, true);

  for (const vault::Credential* credential : request.credentials) {
    if (!denial) denial = objection_to_use(request, *credential);
  }
  return denial;
}

PhantomSwap::Matches PhantomSwap::matches_in_target(const http::RequestHead& head) const {
  if (!uses_target_) return {};
  const std::string_view path = head.path();
  Matches matches = index_.find_all(path);
  std::erase_if(matches, [path](const Match& match) {
    const auto fills = [&](const vault::PathPlace& place) {
      return path.substr(0, match.offset) == place.before &&
             path.substr(match.end).starts_with(place.after);
    };
    return match.credential == nullptr || std::ranges::none_of(match.credential->spec.paths, fills);
  });
  std::ranges::move(matches_among(http::parameters_of(head.query()), head.target, index_,
                                  &vault::CredentialSpec::queries),
                    std::back_inserter(matches));
  return matches;
}

PhantomSwap::Matches PhantomSwap::matches_in_form(const Request& request) const {
  if (!request.body || !needs_body(request)) return {};
  const auto fields = http::form_fields(request.head, *request.body);
  if (!fields) return {};
  return matches_among(*fields, *request.body, index_, &vault::CredentialSpec::forms);
}

void PhantomSwap::inject(const Request& request, Injection& injection) const {
  if (request.credentials.empty()) return;
  const http::RequestHead& head = request.head;
  for (std::size_t i = 0; i < head.headers.size(); ++i) {
    const http::Field field = head.headers[i];
    if (!is_watched(field.name)) continue;
    const Carrier carrier(field.value);
    Matches matches = index_.find_all(carrier.text());
    std::erase_if(matches, [&field](const Match& match) {
      return !is_swappable(match) || !has_word(match.credential->spec.headers, field.name);
    });
    const auto as_it_is = [](Secret& out, std::string_view value, const Match&) {
      out.append(value);
    };
    if (auto swapped = with_real_values(carrier.text(), matches, request, as_it_is)) {
      injection.set_at(i, carrier.wrap(std::move(*swapped)));
    }
  }

  // A path keeps the colon of a token such as Telegram's.
  const auto for_target = [&head](Secret& out, std::string_view value, const Match& match) {
    append_percent_encoded(out, value, match.offset < head.path().size() ? ":@" : "");
  };
  if (auto target = with_real_values(head.target, matches_in_target(head), request, for_target)) {
    injection.set_target(std::move(*target));
  }

  if (!request.body) return;
  const auto for_form = [](Secret& out, std::string_view value, const Match&) {
    append_percent_encoded(out, value);
  };
  if (auto body = with_real_values(*request.body, matches_in_form(request), request, for_form)) {
    injection.set_body(std::move(*body));
  }
}

}  // namespace egret::proxy
