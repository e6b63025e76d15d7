#pragma once

#include <span>
#include <string>
#include <vector>

#include "proxy/pipeline/stage.h"
#include "proxy/stage/phantom_index.h"

namespace egret::proxy {

// Swaps a phantom or a scoped token for its real value: only where it is present, in a place that
// its credential lists (inside `Basic` too), over TLS, in a request that matches the credential's
// hosts. Anywhere else it travels unchanged.
class PhantomSwap final : public Inspector, public Injector {
 public:
  // Both must outlive the stage.
  PhantomSwap(std::span<const vault::Credential> credentials, const PhantomIndex& index);

  bool needs_body(const Request& request) const override;

  // Notes the credentials that the request will carry, and the finding `phantom_misuse`.
  std::optional<Denial> inspect(Request& request) const override;

  void inject(const Request& request, Injection& injection) const override;

 private:
  using Matches = std::vector<PhantomIndex::Match>;

  bool is_watched(std::string_view header) const;
  Matches matches_in_target(const http::RequestHead& head) const;
  Matches matches_in_form(const Request& request) const;

  const PhantomIndex& index_;
  bool uses_target_ = false;
  std::vector<const vault::Credential*> with_forms_;
  std::vector<std::string> other_headers_;  // Those that credentials list beside the auth headers.
};

}  // namespace egret::proxy
