#include "policy/deep/contents.h"

#include "base/text.h"
#include "http/coding.h"
#include "http/grpc.h"

namespace egret::policy {
namespace {

// A server that does not know the coding reads the bytes as they are. So they must start as no JSON
// and no git packet can. Brotli and bare deflate have no mark of their own, and can start as both.
bool bears_mark_of(http::Coding coding, std::string_view body) {
  switch (coding) {
    case http::Coding::gzip: return body.starts_with("\x1F\x8B");
    case http::Coding::deflate: return body.starts_with('x');  // zlib's usual header.
    case http::Coding::zstd: return body.starts_with("\x28\xB5\x2F\xFD");
    case http::Coding::brotli: break;
  }
  return false;
}

}  // namespace

Result<const http::Headers*> Contents::headers() const {
  if (message_.extent == Message::Body::logged)
    return Error{"the log does not keep its headers or its body", ENODATA};
  return &message_.headers;
}

bool Contents::is_empty() const {
  if (message_.extent != Message::Body::logged)
    return message_.extent != Message::Body::partial && message_.body.empty();
  const std::string_view method = message_.query.method;
  return method != "POST" && method != "PUT" && method != "PATCH";
}

Result<std::string> Contents::media_type() const {
  EGRET_ASSIGN(const http::Headers* fields, headers());
  if (fields->count("content-type") > 1) return error("it has more than one Content-Type");
  const std::string type = to_lower(fields->find("content-type").value_or(""));
  const auto parts = split(type, ';');
  for (const std::string_view part : parts) {
    const std::string_view set = trim(part.substr(part.find('=') + 1));
    if (contains(part, "charset") && set != "utf-8" && set != R"("utf-8")" && set != "utf8" &&
        set != "us-ascii") {
      return error("its character set is not UTF-8");
    }
  }
  return std::string(trim(parts.front()));
}

Result<std::string_view> Contents::decode() {
  if (message_.extent == Message::Body::frame) return message_.body;
  EGRET_ASSIGN(const http::Headers* fields, headers());
  if (http::is_grpc(*fields)) return error("it is gRPC");
  if (message_.extent == Message::Body::partial) return error("its body has not been held");
  for (const http::Field field : *fields) {
    const bool is_known = field.value.empty() || iequals(field.value, "identity") ||
                          !iequals(field.name, "content-encoding") ||
                          http::coding_named(field.value);
    if (!is_known) return error("its Content-Encoding is unknown");
  }
  EGRET_ASSIGN(const auto coding, http::coding_of(*fields));
  if (!coding) return message_.body;
  if (!bears_mark_of(*coding, message_.body))
    return error("it is compressed, and not plainly as gzip, zlib or zstd");
  const auto keep = [this](std::string_view piece) -> Status {
    if (decoded_.size() + piece.size() > max_decoded_bytes)
      return error("it decodes to more than {} MiB", max_decoded_bytes >> 20);
    decoded_ += piece;
    return {};
  };
  EGRET_TRY(http::Decoder::of(*coding)->decode(message_.body, keep));
  return std::string_view(decoded_);
}

Result<std::string_view> Contents::text() {
  if (!text_) text_.emplace(decode());
  return *text_;
}

Result<const Json*> Contents::json() {
  EGRET_ASSIGN(const std::string_view whole, text());
  if (!json_) json_.emplace(parse_strict_json(whole));
  if (!*json_) return json_->error();
  return &**json_;
}

Result<const Json*> Contents::declared_json() {
  EGRET_ASSIGN(const std::string type, media_type());
  // Some servers look for a word anywhere in the header.
  const std::string whole = to_lower(message_.headers.find("content-type").value_or(""));
  if (!type.starts_with("application/") || !contains(type, "json") || contains(type, ",") ||
      contains(whole, "form-")) {
    return error("its Content-Type is not JSON");
  }
  return json();
}

}  // namespace egret::policy
