#include "proxy/aws/canonical.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"

namespace egret::proxy::aws {
namespace {

std::string encoded_path(std::string_view path) {
  Secret encoded;
  append_percent_encoded(encoded, path, "/");
  return std::string(encoded.reveal());
}

std::string tidied_path(std::string_view path) {
  std::vector<std::string_view> names;
  for (const std::string_view name : split(path, '/')) {
    if (name == ".." && !names.empty()) names.pop_back();
    if (name != ".." && name != "." && !name.empty()) names.push_back(name);
  }
  return fmt::format("/{}{}", fmt::join(names, "/"),
                     path.ends_with('/') && !names.empty() ? "/" : "");
}

Secret encoded_afresh(std::string_view text) {
  std::string plain = form_decode(text);
  Secret encoded;
  append_percent_encoded(encoded, plain);
  wipe(plain);
  return encoded;
}

void append_canonical_query(Secret& out, std::string_view target) {
  std::vector<std::pair<Secret, Secret>> pairs;
  const std::size_t mark = target.find('?');
  for (const std::string_view pair :
       split(mark < target.size() ? target.substr(mark + 1) : "", '&')) {
    const std::string_view name = pair.substr(0, pair.find('='));
    if (pair.empty() || name == "X-Amz-Signature") continue;
    pairs.emplace_back(encoded_afresh(name),
                       encoded_afresh(pair.substr(std::min(name.size() + 1, pair.size()))));
  }
  std::ranges::sort(pairs, {}, [](const auto& pair) {
    return std::pair(pair.first.reveal(), pair.second.reveal());
  });
  std::string_view separator;
  for (const auto& [name, value] : pairs) {
    for (const auto part : {std::exchange(separator, "&"), name.reveal(), {"="}, value.reveal()})
      out.append(part);
  }
}

// What a client must have sent in a header of one hop, which the codec has since taken out.
std::string_view implied_value(std::string_view name) {
  if (name == "expect") return "100-continue";
  if (name == "transfer-encoding") return "chunked";
  return name == "connection" ? "keep-alive" : "";
}

}  // namespace

std::vector<std::string> canonical_paths(std::string_view path, const Signature& signature) {
  if (signature.is_for_s3()) return {std::string(path), encoded_path(percent_decode(path))};
  return {encoded_path(tidied_path(path)), encoded_path(path)};
}

std::optional<Secret> canonical_value(const Injection& request, std::string_view name) {
  const http::RequestHead& head = request.head();
  std::optional<Secret> joined;
  for (std::size_t i = 0; i < head.headers.size(); ++i) {
    if (!iequals(head.headers[i].name, name)) continue;
    joined ? joined->append(",") : static_cast<void>(joined.emplace());
    std::string_view space;
    for (const std::string_view word : split(request.value_at(i), ' ')) {
      if (word.empty()) continue;
      joined->append(std::exchange(space, " "));
      joined->append(word);
    }
  }
  if (!joined && name == "content-length" && head.body.kind == http::Extent::Kind::sized) {
    joined.emplace(std::to_string(head.body.size));
  }
  return joined;
}

std::string hash_request(const Injection& request, const Signature& signature,
                         std::string_view path, std::string_view payload) {
  Secret text(fmt::format("{}\n{}\n", request.head().method, path));
  append_canonical_query(text, request.target());
  for (const std::string& name : signature.headers) {
    const auto value = canonical_value(request, name);
    text.append("\n" + name + ":");
    text.append(value ? value->reveal() : implied_value(name));
  }
  text.append(fmt::format("\n\n{}\n{}", fmt::join(signature.headers, ";"), payload));
  return sha256(text.reveal()).hex();
}

}  // namespace egret::proxy::aws
