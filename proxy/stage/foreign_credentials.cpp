#include "proxy/stage/foreign_credentials.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "http/query.h"
#include "proxy/aws/signature.h"
#include "proxy/stage/carrier.h"
#include "vault/name.h"

namespace egret::proxy {
namespace {

// What may stand beside a phantom, such as `Bearer` or `x-oauth-basic`, is shorter than any key.
constexpr std::size_t longest_label = 15;

using Guards = std::span<const vault::Credential* const>;

// Judges the places of one request.
class PlaceCheck {
 public:
  PlaceCheck(const PhantomIndex& index, const Host& host) : index_(index), host_(host) {}

  bool is_own_phantom(std::string_view text) const {
    return !text.empty() && phantom_at_start(text) == text.size();
  }

  // The size of a phantom that is bound to this host, or 0.
  std::size_t phantom_at_start(std::string_view text) const {
    const auto matches = index_.find_all(text);
    return !matches.empty() && matches.front().offset == 0 && is_bound(matches.front())
               ? matches.front().end
               : 0;
  }

  bool header_is_own(std::string_view value) const {
    if (const auto signature = aws::parse_authorization(value))
      return is_own_phantom(signature->key_id);
    const Carrier carrier(value);
    if (carrier.is_login()) return login_is_own(carrier.text());
    if (value.empty() || iequals(value, "bearer")) return true;  // A client that has no key.
    const auto matches = index_.find_all(value);
    if (matches.size() != 1 || !is_bound(matches.front())) return false;
    const std::string_view label = value.substr(0, matches.front().offset);
    const std::string_view rest = value.substr(matches.front().end);
    return label.size() <= longest_label + 1 && !contains(label, ",") &&
           (rest.empty() || rest == "\"");
  }

 private:
  bool is_bound(const PhantomIndex::Match& match) const {
    return match.credential != nullptr && match.credential->spec.hosts.names(host_);
  }

  bool is_plain_user(std::string_view user, std::string_view phantom) const {
    if (user == index_.find_all(phantom).front().credential->spec.user) return true;
    std::string joined(user);
    std::erase(joined, '-');
    return !vault::resembles_secret(user) && !(joined.size() > longest_label && from_hex(joined));
  }

  // Some services take the key from the user's name, and some from the password.
  bool login_is_own(std::string_view login) const {
    const std::string_view user = login.substr(0, login.find(':'));
    const std::string_view password = login.substr(user.size() + 1);
    if (is_own_phantom(password)) return is_own_phantom(user) || is_plain_user(user, password);
    if (is_own_phantom(user)) return password.size() <= longest_label;
    return login == ":";
  }

  const PhantomIndex& index_;
  const Host& host_;
};

// Cookies have a stage of their own.
std::optional<std::string> foreign_header(const http::Headers& headers, Guards guards,
                                          const PlaceCheck& check) {
  for (const http::Field field : headers) {
    // CGI and its heirs cannot tell `_` from `-` in a header's name.
    std::string dashed(contains(field.name, "_") ? field.name : "");
    std::ranges::replace(dashed, '_', '-');
    const auto lists_it = [&](const vault::Credential* guard) {
      return has_word(guard->spec.headers, field.name) || has_word(guard->spec.headers, dashed);
    };
    const bool takes_key = vault::is_auth_header(field.name) || vault::is_auth_header(dashed) ||
                           std::ranges::any_of(guards, lists_it);
    if (takes_key && !iequals(field.name, "cookie") && !check.header_is_own(field.value)) {
      return fmt::format("the header {}", field.name);
    }
  }
  return std::nullopt;
}

// `names` are a credential's places in a query, or in a form.
std::optional<std::string> foreign_parameter(const std::vector<http::Parameter>& parameters,
                                             std::vector<std::string> vault::CredentialSpec::*names,
                                             Guards guards, const PlaceCheck& check) {
  for (const http::Parameter& parameter : parameters) {
    // Rails and PHP read `key[]` as `key`.
    const std::string_view name =
        trim(std::string_view(parameter.name).substr(0, parameter.name.find('[')));
    const auto lists_it = [&](const vault::Credential* guard) {
      return has_word(guard->spec.*names, parameter.name) || has_word(guard->spec.*names, name) ||
             has_word(guard->spec.key_queries, name);
    };
    if (!iequals(name, "access_token") && std::ranges::none_of(guards, lists_it)) continue;
    std::string value = percent_decode(parameter.value);
    if (iequals(name, "x-amz-credential")) value.resize(std::min(value.find('/'), value.size()));
    if (!parameter.value.empty() && !check.is_own_phantom(value)) return std::string(name);
  }
  return std::nullopt;
}

// AWS takes a key from a form, but not beside one in a header.
bool guards_form(const Request& request, Guards guards) {
  const auto has_place_there = [&request](const vault::Credential* guard) {
    return !guard->spec.forms.empty() ||
           (guard->spec.type == vault::Type::aws_sigv4 && request.head.method == "POST" &&
            !request.head.headers.find("authorization"));
  };
  return std::ranges::any_of(guards, has_place_there);
}

// A path that a server might tidy up could come to start as the place does, so none is taken.
bool path_is_own(std::string_view path, const vault::PathPlace& place, const PlaceCheck& check) {
  std::string plain = percent_decode(path);
  std::ranges::replace(plain, '\\', '/');
  if (contains(plain, "/.") || contains(plain, "//") || contains(plain, ";")) return false;
  if (!istarts_with(plain, place.before) || plain.size() == place.before.size()) return true;
  const std::string_view rest = std::string_view(plain).substr(place.before.size());
  const std::size_t size = check.phantom_at_start(rest);
  return size > 0 && (size == rest.size() || rest.substr(size).starts_with(place.after));
}

std::optional<std::string> foreign_path(std::string_view path, Guards guards,
                                        const PlaceCheck& check) {
  for (const vault::Credential* guard : guards) {
    const auto is_own = [&](const vault::PathPlace& place) {
      return path_is_own(path, place, check);
    };
    if (!std::ranges::all_of(guard->spec.paths, is_own)) return "the path";
  }
  return std::nullopt;
}

}  // namespace

bool ForeignCredentials::needs_body(const Request& request) const {
  return http::may_be_form(request.head) &&
         guards_form(request, hosts_.guarding(request.destination));
}

std::optional<Denial> ForeignCredentials::inspect(Request& request) const {
  if (request.deputy != nullptr) return std::nullopt;
  const auto guards = hosts_.guarding(request.destination);
  if (guards.empty()) return std::nullopt;
  const PlaceCheck check(index_, request.destination.host);
  auto place = foreign_header(request.head.headers, guards, check);
  if (const auto name = foreign_parameter(http::parameters_of(request.head.query()),
                                          &vault::CredentialSpec::queries, guards, check)) {
    place = "the query's " + *name;
  }
  if (request.body && needs_body(request)) {
    const auto fields = http::form_fields(request.head, *request.body);
    if (!fields) {
      return Denial{
          "body_unreadable",
          "its form must be checked for keys, but is compressed, ambiguous or has too many fields"};
    }
    if (const auto name =
            foreign_parameter(*fields, &vault::CredentialSpec::forms, guards, check)) {
      place = "the form's " + *name;
    }
  }
  if (!place) place = foreign_path(request.head.path(), guards, check);
  if (!place) return std::nullopt;
  const std::string& name = guards.front()->spec.name;
  return Denial{
      "foreign_credential",
      fmt::format("{} holds something other than a phantom for this host; use those of {}, or "
                  "the operator can set `foreign: allow` on it",
                  *place, name)};
}

}  // namespace egret::proxy
