#pragma once

#include "proxy/pipeline/stage.h"
#include "proxy/stage/cookie_jar.h"
#include "proxy/stage/credential_hosts.h"
#include "proxy/stage/phantom_index.h"

namespace egret::proxy {

// A session's cookie is someone's key too. On a credential's hosts, a cookie is dropped unless one
// of them set it in this run, or its value is a phantom. Notes the finding `foreign_cookie`.
class ForeignCookies final : public Inspector, public Filter {
 public:
  // All three must outlive the stage.
  ForeignCookies(const CredentialHosts& hosts, const PhantomIndex& index, CookieJar& jar)
      : hosts_(hosts), index_(index), jar_(jar) {}

  std::optional<Denial> inspect(Request& request) const override;
  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;

 private:
  bool holds_phantom(std::string_view pair) const;

  const CredentialHosts& hosts_;
  const PhantomIndex& index_;
  CookieJar& jar_;
};

}  // namespace egret::proxy
