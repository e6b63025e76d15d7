#include "sandbox-launcher/netns/launcher.h"

#include "sandbox-launcher/netns/obstacles.h"
#include "sandbox-launcher/process/stand_in.h"

namespace egret::sandbox::netns {
namespace {

class NamespaceSandbox final : public Sandbox {
 public:
  explicit NamespaceSandbox(std::unique_ptr<HelperProcess> helper) : Sandbox(std::move(helper)) {}

  Status await_ready() {
    const auto ready = helper().await_ready();
    if (ready) return {};
    const auto fix = suggest_fix(ready.error(), Restrictions::of_this_machine());
    return Error{ready.error().message + (fix ? "\n" + *fix : ""), ready.error().code};
  }

  Result<Fd> open_socket(int domain, int type, int protocol) override {
    return helper().open_socket({domain, type, protocol});
  }

  Result<int> run(const Observer& observer) override {
    auto status = stand_in_for_command(helper(), observer);
    if (status) helper().let_go();
    return status;
  }
};

}  // namespace

Result<std::unique_ptr<Sandbox>> launch(std::unique_ptr<HelperProcess> helper) {
  auto sandbox = std::make_unique<NamespaceSandbox>(std::move(helper));
  EGRET_TRY(sandbox->await_ready());
  return std::unique_ptr<Sandbox>(std::move(sandbox));
}

}  // namespace egret::sandbox::netns
