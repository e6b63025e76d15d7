#include "proxy/aws/issuing_calls.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "http/query.h"

namespace egret::proxy::aws {
namespace {

struct Call {
  std::string_view service;  // As it is signed for. Both are patterns, in lower case.
  std::string_view name;     // An action, a path, or `?` and a name in the query.
};

// STS does little else, so there everything is refused but these.
constexpr auto harmless_in_sts = std::to_array<std::string_view>(
    {"getcalleridentity", "getaccesskeyinfo", "decodeauthorizationmessage"});

constexpr auto issuing_calls = std::to_array<Call>({
    {"iam", "createaccesskey"},
    {"iam", "createservicespecificcredential"},
    {"iam", "resetservicespecificcredential"},
    {"iam", "createloginprofile"},
    {"iam", "updateloginprofile"},
    {"iam", "uploadsshpublickey"},
    {"iam", "uploadsigningcertificate"},
    {"s3*", "assumerole*"},  // MinIO's STS.
    {"s3*", "/minio/admin/*"},
    {"s3*", "?session"},
    {"s3*", "/v20180820/accessgrantsinstance/dataaccess"},
    {"ecr*", "getauthorizationtoken"},
    {"codeartifact", "/v1/authorization-token"},
    {"codepipeline", "get*jobdetails"},
    {"codepipeline", "pollforjobs"},
    {"cognito-identity", "getcredentialsforidentity"},
    {"cognito-identity", "getopenidtoken*"},
    {"datazone", "*/credentials"},
    {"datazone", "?withsecret"},
    {"deadline", "*-roles"},
    {"eks-auth", "*/assume-role-for-pod-identity"},
    {"finspace-api", "/credentials/programmatic"},
    {"finspace-api", "*/external-access-details"},
    {"gamelift", "createbuild"},
    {"gamelift", "requestuploadcredentials"},
    {"gamelift", "get*access"},
    {"iot", "/keys-and-certificate"},
    {"lakeformation", "/gettemporary*"},
    {"lakeformation", "/assumedecoratedrolewithsaml"},
    {"lightsail", "createbucketaccesskey"},
    {"lightsail", "createcontainerserviceregistrylogin"},
    {"redshift", "getclustercredentials*"},
    {"redshift-serverless", "getcredentials"},
    {"ssm", "createactivation"},
    {"ssm", "getaccesstoken"},
});

bool has_issuing_calls(std::string_view service) {
  const auto is_its = [service](const Call& call) { return glob_matches(call.service, service); };
  return service == "sts" || std::ranges::any_of(issuing_calls, is_its);
}

// Every name that the request could be taken to give its action, in any of AWS's protocols.
std::vector<std::string> actions_in(const http::RequestHead& head, std::string_view body) {
  std::vector<std::string> actions;
  for (std::string_view text : {head.query(), body}) {
    while (!text.empty()) {
      const std::string_view pair = text.substr(0, text.find_first_of("&;"));
      text.remove_prefix(std::min(pair.size() + 1, text.size()));
      const std::size_t equals = pair.find('=');
      const std::string name = form_decode(pair.substr(0, equals));
      if (iequals(trim(name), "action") || iequals(trim(name), "operation")) {
        actions.emplace_back(trim(form_decode(pair.substr(equals + 1))));
      }
    }
  }
  for (const http::Field field : head.headers) {
    if (iequals(field.name, "x-amz-target"))
      actions.emplace_back(field.value.substr(field.value.rfind('.') + 1));
  }
  if (const std::string path = percent_decode(head.path()); path.starts_with("/service/")) {
    actions.push_back(path.substr(path.rfind('/') + 1));
  }
  return actions;
}

std::string plain_path(std::string_view sent) {
  std::string path = Path(to_lower(percent_decode(sent))).lexically_normal().native();
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace

bool may_name_call_in_body(const http::RequestHead& head, const Signature& signature) {
  if (signature.is_for_s3()) return head.method == "POST" && head.path() == "/";
  return has_issuing_calls(signature.service) &&
         (signature.service == "sts" || signature.service == "iam" || http::may_be_form(head));
}

std::optional<std::string> issuing_call_in(const http::RequestHead& head,
                                           const Signature& signature, std::string_view body) {
  if (!has_issuing_calls(signature.service)) return std::nullopt;
  const bool in_body = may_name_call_in_body(head, signature);
  const std::string type = to_lower(head.headers.find("content-type").value_or(""));
  if (in_body && (head.headers.find("content-encoding") || contains(type, "multipart/"))) {
    return "a call whose name cannot be read";
  }
  std::vector<std::string> names = actions_in(head, in_body ? body : "");
  if (signature.service == "sts") {
    if (names.empty()) return "a call to STS with no name";
    std::erase_if(names, [](const std::string& name) {
      return std::ranges::count(harmless_in_sts, to_lower(name)) > 0;
    });
    return names.empty() ? std::nullopt : std::optional(names.front());
  }
  names.push_back(plain_path(head.path()));
  for (const http::Parameter& parameter : http::parameters_of(head.query()))
    names.push_back("?" + parameter.name);
  for (const Call& call : issuing_calls) {
    if (!glob_matches(call.service, signature.service)) continue;
    for (const std::string& name : names) {
      if (glob_matches(call.name, to_lower(name))) return name;
    }
  }
  return std::nullopt;
}

}  // namespace egret::proxy::aws
