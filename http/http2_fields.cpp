#include "http/http2_fields.h"

#include <boost/beast/http/status.hpp>

#include <algorithm>

#include "base/text.h"

namespace egret::http {
namespace {

void remove_pseudo_and_hop_fields(Headers& fields) {
  fields.remove_if(
      [](const Field& field) { return field.name.starts_with(':') || is_hop_by_hop(field.name); });
}

bool fits_a_request_line(std::string_view word) {
  return !word.empty() &&
         std::none_of(word.begin(), word.end(), [](char c) { return c == ' ' || is_control(c); });
}

// Replaces the fields called `name` with one. Without a separator, they must all be equal.
bool merge_fields(Headers& fields, std::string_view name,
                  std::optional<std::string_view> separator) {
  if (fields.count(name) < 2) return true;
  std::optional<std::string> merged;
  for (const Field field : fields) {
    if (field.name != name) continue;
    if (!merged) {
      merged = field.value;
    } else if (separator) {
      merged->append(*separator).append(field.value);
    } else if (!iequals(*merged, field.value)) {
      return false;
    }
  }
  fields.remove(name);
  fields.add(name, merged.value_or(""));
  return true;
}

// HTTP/1 has no room for trailers after a body of known length.
Extent extent_of(const Headers& fields) {
  const auto size = parse_number<std::uint64_t>(fields.find("content-length").value_or(""));
  return size && !fields.find("trailer") ? Extent::of(*size) : Extent{Extent::Kind::open};
}

void append_fields(const Headers& headers, Extent body, const SecretFields& secrets,
                   std::vector<OutgoingField>& out) {
  bool length_wanted = body.kind != Extent::Kind::open;
  for (std::size_t i = 0; i < headers.size(); ++i) {
    const Field field = headers[i];
    if (iequals(field.name, "host")) continue;
    if (iequals(field.name, "content-length") && !std::exchange(length_wanted, false)) continue;
    const Secret* secret = secret_at(secrets, i);
    out.push_back(
        {{field.name, secret != nullptr ? secret->reveal() : field.value}, secret != nullptr});
  }
}

}  // namespace

std::optional<Malformed> read_request_fields(Headers fields, bool ended, Scheme scheme,
                                             RequestHead& head) {
  head.method = fields.find(":method").value_or("");
  head.target = fields.find(":path").value_or("");
  const bool scheme_agrees = iequals(fields.find(":scheme").value_or(""), name_of(scheme));
  head.headers = std::move(fields);
  if (!fits_a_request_line(head.method) || !fits_a_request_line(head.target)) {
    return Malformed{":method or :path is missing or has a blank"};
  }
  if (!scheme_agrees) return Malformed{":scheme is not the connection's"};
  if (!merge_fields(head.headers, "host", {})) return Malformed{":authority and Host differ"};
  merge_fields(head.headers, "cookie", "; ");

  // HTTP/1 servers want a length from these methods even when there is nothing to send.
  const bool needs_length = head.method == "POST" || head.method == "PUT" || head.method == "PATCH";
  head.body = !ended ? extent_of(head.headers) : needs_length ? Extent::of(0) : Extent{};
  head.read_wishes();
  remove_pseudo_and_hop_fields(head.headers);
  return std::nullopt;
}

ResponseHead read_response_fields(Headers fields, bool ended, const RequestHead& request) {
  namespace beast = boost::beast::http;
  ResponseHead head{parse_number<int>(fields.find(":status").value_or("")).value_or(0)};
  head.reason = beast::obsolete_reason(beast::int_to_status(static_cast<unsigned>(head.status)));
  if (head.reason.starts_with('<')) head.reason.clear();
  head.headers = std::move(fields);
  remove_pseudo_and_hop_fields(head.headers);
  if (is_bodiless(request.method, head.status)) return head;
  head.body = ended ? Extent::of(0) : extent_of(head.headers);
  if (!ended && head.body.is_empty()) head.body = {Extent::Kind::open};  // Trailers may follow.
  return head;
}

std::vector<OutgoingField> fields_of(const RequestHead& head, Scheme scheme,
                                     const SecretFields& secrets) {
  std::vector<OutgoingField> fields;
  fields.reserve(head.headers.size() + 5);
  fields.push_back({{":method", head.method}});
  fields.push_back({{":scheme", name_of(scheme)}});
  fields.push_back({{":authority", head.headers.find("host").value_or("")}});
  const Secret* target = secret_at(secrets, SecretField::target);
  fields.push_back(
      {{":path", target != nullptr ? target->reveal() : head.target}, target != nullptr});
  append_fields(head.headers, head.body, secrets, fields);
  if (head.accepts_trailers) fields.push_back({{"te", "trailers"}});
  return fields;
}

std::vector<OutgoingField> fields_of(const ResponseHead& head, std::string_view status) {
  std::vector<OutgoingField> fields;
  fields.reserve(head.headers.size() + 1);
  fields.push_back({{":status", status}});
  // HTTP/2 clients refuse a length on these, which HTTP/1 servers sometimes send.
  const bool lengthless = head.status < 200 || head.status == 204;
  append_fields(head.headers, lengthless ? Extent{Extent::Kind::open} : head.body, {}, fields);
  return fields;
}

std::vector<OutgoingField> fields_of(const Headers& trailers) {
  std::vector<OutgoingField> fields;
  append_fields(trailers, {Extent::Kind::open}, {}, fields);
  return fields;
}

}  // namespace egret::http
