#pragma once

#include <span>

#include "proxy/pipeline/stage.h"
#include "proxy/stage/phantom_index.h"

namespace egret::proxy {

// The agent signs with phantoms, or with a scoped token as both of its keys. This checks that
// signature and the credential's limits, and signs again with the real keys.
class AwsSigning final : public Inspector, public Injector, public Filter {
 public:
  // `index` must outlive the stage.
  explicit AwsSigning(const PhantomIndex& index) : index_(index) {}

  static bool is_needed(std::span<const vault::Credential> credentials);

  bool needs_body(const Request& request) const override;
  std::optional<Denial> inspect(Request& request) const override;
  void inject(const Request& request, Injection& injection) const override;

  // A refusal may quote the real signature, which is as good as a presigned URL.
  Status filter_head(const Request& request, http::ResponseHead& response,
                     Findings& findings) const override;
  Result<std::unique_ptr<ResponseFilter>> open_body(const Request& request,
                                                    const http::ResponseHead& response,
                                                    Findings& findings) const override;

 private:
  std::optional<PhantomIndex::Match> owner_of(std::string_view key_id) const;
  std::optional<Denial> objection_to_version_2(const http::RequestHead& head) const;

  const PhantomIndex& index_;
};

}  // namespace egret::proxy
