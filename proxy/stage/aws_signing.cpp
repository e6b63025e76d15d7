#include "proxy/stage/aws_signing.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"
#include "http/query.h"
#include "proxy/aws/issuing_calls.h"
#include "proxy/limits.h"
#include "proxy/stage/credential_use.h"

namespace egret::proxy {
namespace {

using vault::Role;

bool is_aws_credential(const vault::Credential* credential) {
  return credential != nullptr && credential->spec.type == vault::Type::aws_sigv4;
}

std::optional<Denial> objection_to_scope(const aws::Signature& signature,
                                         const vault::CredentialSpec& spec) {
  for (const auto& [key, patterns, name] :
       {std::tuple{"services", &spec.aws.services, &signature.service},
        {"regions", &spec.aws.regions, &signature.region}}) {
    const auto names_it = [name = name](const std::string& pattern) {
      return glob_matches(to_lower(pattern), *name);
    };
    if (patterns->empty() || std::ranges::any_of(*patterns, names_it)) continue;
    return Denial{"credential_scope",
                  fmt::format("\"{:.40}\" is not among the `{}` of {}", *name, key, spec.name)};
  }
  return std::nullopt;
}

bool must_read_body(const http::RequestHead& head, const aws::Signature& signature) {
  return !head.body.is_empty() && !head.body.is_tunnel() &&
         (!aws::declared_payload(head, signature) || aws::may_name_call_in_body(head, signature));
}

// Blanks out what S3 quotes of a request whose signature it refuses. The bytes of that request are
// in a spelling that the scrubber does not know.
class QuotedSignature final : public ResponseFilter {
 public:
  std::size_t held() const override { return text_.capacity(); }
  bool prefers_whole() const override { return false; }
  std::optional<std::string> rewrite(std::string_view /*whole*/) override { return std::nullopt; }
  void filter_trailers(http::Headers& /*trailers*/) override {}

  Result<std::string_view> pass(std::string_view bytes, bool last) override {
    text_ += bytes;
    if (text_.size() > limits::rewritable_body_size)
      return error("its refusal is too long to check");
    if (!last) return std::string_view();
    for (const std::string_view tag : {"<SignatureProvided>", "<CanonicalRequestBytes>"}) {
      const std::size_t found = text_.find(tag);
      if (found == std::string::npos) continue;
      for (std::size_t i = found + tag.size(); i < text_.size() && text_[i] != '<'; ++i)
        text_[i] = '*';
    }
    return std::string_view(text_);
  }

 private:
  std::string text_;
};

}  // namespace

bool AwsSigning::is_needed(std::span<const vault::Credential> credentials) {
  return std::ranges::any_of(credentials, [](const auto& one) { return is_aws_credential(&one); });
}

// Also a token that is nobody's, so that it is refused as that.
std::optional<PhantomIndex::Match> AwsSigning::owner_of(std::string_view key_id) const {
  for (PhantomIndex::Match& match : index_.find_all(key_id)) {
    if (match.end - match.offset != key_id.size()) continue;
    const bool is_key_id =
        is_aws_credential(match.credential) && (match.token || match.role == Role::key_id);
    if (is_key_id || match.credential == nullptr) return std::move(match);
  }
  return std::nullopt;
}

std::optional<Denial> AwsSigning::objection_to_version_2(const http::RequestHead& head) const {
  for (const http::Parameter& parameter : http::parameters_of(head.query())) {
    if (parameter.name != "AWSAccessKeyId" || !owner_of(parameter.value)) continue;
    return Denial{"bad_signature",
                  "it has Signature Version 2; ask the client for version 4, in boto3 with "
                  "signature_version=\"s3v4\""};
  }
  return std::nullopt;
}

bool AwsSigning::needs_body(const Request& request) const {
  const auto signature = aws::signature_in(request.head);
  if (!signature || !*signature || !must_read_body(request.head, **signature)) return false;
  const auto owner = owner_of((*signature)->key_id);
  return owner && owner->credential != nullptr && may_carry(request, *owner->credential);
}

std::optional<Denial> AwsSigning::inspect(Request& request) const {
  const http::RequestHead& head = request.head;
  const auto found = aws::signature_in(head);
  if (!found) return bad_request(found.error().message);
  const auto owner = *found ? owner_of((*found)->key_id) : std::nullopt;
  if (!owner) return objection_to_version_2(head);
  if (auto denial = objection_to_token(request, *owner)) return denial;
  const aws::Signature& signature = **found;
  const vault::Credential& credential = *owner->credential;
  if (!may_carry(request, credential)) return std::nullopt;

  request.carry(credential);
  if (auto denial = objection_to_scope(signature, credential.spec)) return denial;
  if (auto denial = objection_to_use(request, credential)) return denial;
  if (request.signature || (!request.body && must_read_body(head, signature))) return std::nullopt;

  const std::string_view body = request.body ? *request.body : std::string_view();
  auto payload = aws::declared_payload(head, signature);
  auto checked = aws::check(head, signature, payload ? std::move(*payload) : sha256(body).hex(),
                            owner->token ? signature.key_id : credential.phantom, request.time);
  if (!checked) return Denial{"bad_signature", checked.error().message};
  if (const auto call = aws::issuing_call_in(head, signature, body)) {
    return Denial{"issues_credentials",
                  fmt::format("{:.60} would give the agent a real credential", *call)};
  }
  request.signature = std::make_shared<const aws::Checked>(std::move(*checked));
  return std::nullopt;
}

void AwsSigning::inject(const Request& request, Injection& injection) const {
  if (!request.signature) return;
  const vault::Credential& credential =
      **std::ranges::find_if(request.credentials, is_aws_credential);
  const aws::Keys keys{request.real_value(credential, Role::key_id),
                       request.real_value(credential, Role::main),
                       request.real_value(credential, Role::session_token)};
  aws::sign_again(*request.signature, keys, vault::moment_now(), injection);
}

// A redirect of a presigned URL may repeat its query.
Status AwsSigning::filter_head(const Request& request, http::ResponseHead& response,
                               Findings& /*findings*/) const {
  constexpr std::string_view label = "X-Amz-Signature=";
  if (!request.signature || !request.signature->signature.lifetime) return {};
  std::string location(response.headers.find("location").value_or(""));
  const std::size_t at = location.find(label);
  if (at == std::string::npos) return {};
  location.replace(at + label.size(), request.signature->signature.hex.size(),
                   request.signature->signature.hex);
  response.headers.remove("location");
  response.headers.add("Location", location);
  return {};
}

Result<std::unique_ptr<ResponseFilter>> AwsSigning::open_body(const Request& request,
                                                              const http::ResponseHead& response,
                                                              Findings& /*findings*/) const {
  if (!request.signature || response.status != 403) return nullptr;
  return std::make_unique<QuotedSignature>();
}

}  // namespace egret::proxy
