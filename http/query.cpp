#include "http/query.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace egret::http {
namespace {

constexpr std::string_view url_encoded_type = "application/x-www-form-urlencoded";

// The value of each `; key=value` in a header, without its quotes.
std::vector<std::string> attributes_in(std::string_view header, std::string_view key) {
  std::vector<std::string> values;
  for (const std::string_view part : split(header, ';')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view name = trim(part.substr(0, equals));
    std::string_view value = trim(part.substr(equals + 1));
    if (name.ends_with('*')) value.remove_prefix(value.rfind('\'') + 1);  // RFC 8187.
    if (!iequals(name.substr(0, name.find('*')), key)) continue;
    std::erase(values.emplace_back(value), '"');
  }
  return values;
}

// Servers differ over a part's edges and headers. This finds what any of them might, or gives
// false.
bool add_multipart_fields(std::string_view part, std::vector<Parameter>& fields) {
  constexpr std::size_t max_part_head = 8192;
  constexpr std::size_t max_names = 2;  // `name` and `name*`.
  const std::string_view start = part.substr(0, max_part_head);
  const std::size_t blank = std::min(start.find("\n\r\n"), start.find("\n\n"));
  if (blank == std::string_view::npos) return part.size() <= max_part_head;
  std::string head(part.substr(0, blank));
  std::ranges::replace(head, '\n', ';');
  std::erase(head, '\\');
  const auto names = attributes_in(head, "name");
  if (names.size() > max_names) return false;
  for (const std::string& name : names) {
    fields.push_back({percent_decode(name), trim(part.substr(blank)), false});
  }
  return true;
}

// Some servers end the type at a comma or a space too.
std::string media_type_of(const Headers& headers) {
  const std::string_view type = headers.find("content-type").value_or("");
  return to_lower(type.substr(0, type.find_first_of(";, \t")));
}

}  // namespace

std::vector<Parameter> parameters_of(std::string_view query) {
  std::vector<Parameter> parameters;
  for (bool certain = true; !query.empty();) {
    const std::string_view pair = query.substr(0, query.find_first_of("&;"));
    const std::string_view name = pair.substr(0, pair.find('='));
    if (!name.empty()) {
      parameters.push_back(
          {form_decode(name), pair.substr(std::min(name.size() + 1, pair.size())), certain});
    }
    certain = !query.substr(pair.size()).starts_with(';');
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
  }
  return parameters;
}

bool may_be_form(const RequestHead& head) {
  if (head.body.is_empty() || head.body.is_tunnel()) return false;
  const std::string type = media_type_of(head.headers);
  return head.headers.count("content-type") > 1 || (type.empty() && head.method == "POST") ||
         type.starts_with(url_encoded_type) || type.starts_with("multipart/");
}

std::optional<std::vector<Parameter>> form_fields(const RequestHead& head, std::string_view body) {
  constexpr std::ptrdiff_t max_fields = 100'000;
  constexpr std::size_t max_boundary = 70;  // RFC 2046.
  const Headers& headers = head.headers;
  const std::string_view type = headers.find("content-type").value_or("");
  const bool coded = !iequals(headers.find("content-encoding").value_or("identity"), "identity");
  if (coded || headers.count("content-encoding") > 1 || headers.count("content-type") > 1) {
    return std::nullopt;
  }
  if (!media_type_of(headers).starts_with("multipart/")) {
    if (std::ranges::count(body, '&') + std::ranges::count(body, ';') > max_fields)
      return std::nullopt;
    auto fields = parameters_of(body);
    const bool declared = iequals(trim(type.substr(0, type.find(';'))), url_encoded_type);
    for (Parameter& field : fields) field.certain = field.certain && declared;
    return fields;
  }
  const auto boundaries = attributes_in(type, "boundary");
  if (boundaries.size() != 1 || boundaries.front().empty() ||
      boundaries.front().size() > max_boundary)
    return std::nullopt;
  const std::string delimiter = "--" + boundaries.front();
  std::vector<Parameter> fields;
  for (std::size_t at = 0; (at = body.find(delimiter)) != std::string_view::npos;) {
    body.remove_prefix(at + delimiter.size());
    if (!add_multipart_fields(body.substr(0, body.find(delimiter)), fields) ||
        std::ssize(fields) > max_fields)
      return std::nullopt;
  }
  // A server that found a boundary where this did not would see other fields.
  return fields.empty() && !body.starts_with("--") ? std::nullopt : std::optional(fields);
}

}  // namespace egret::http
