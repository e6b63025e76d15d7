#include "cli/exposed_secrets.h"

#include <gmock/gmock.h>

#include "tests/support/results.h"
#include "tests/support/scoped_variable.h"
#include "tests/support/temp_folder.h"
#include "vault/store.h"

namespace egret::cli {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

class ExposedSecretsTest : public testing::Test {
 protected:
  ExposedSecretsTest() {
    policy.credentials.push_back({.name = "KEY", .source = {vault::Source::Kind::env, "MADE_UP"}});
    workspace.write(".env", "A=1\nB=made-up-0123456789\n");
  }

  std::vector<std::string> warnings() const {
    return warn_of_exposed_secrets(policy, workspace.path());
  }

  test::TempFolder workspace;
  test::TempFolder state;
  test::ScopedVariable egret_home{"EGRET_HOME", state.path().c_str()};
  test::ScopedVariable value{"MADE_UP", "made-up-0123456789"};
  PolicyFile policy;
};

TEST_F(ExposedSecretsTest, AWarningGivesThePlaceAndTheFixButNotTheValue) {
  EXPECT_THAT(warnings(), ElementsAre(".env:2: the agent can read the real value of credential "
                                      "KEY here; remove it, or add .env to `sandbox.hide`"));
}

TEST_F(ExposedSecretsTest, AHiddenFileIsNoCauseForOne) {
  workspace.write("app/.env.local", "B=made-up-0123456789");
  for (const Path& hidden : {Path("app"), Path("*/.env.*"), workspace.path() / "app/.env.local"}) {
    policy.sandbox.hidden = {hidden};
    EXPECT_THAT(warnings(), ElementsAre(StartsWith(".env:2:"))) << hidden;
  }
}

TEST_F(ExposedSecretsTest, TheVaultIsCheckedOnlyWithItsPasswordAtHand) {
  test::must(test::must(vault::Store::create(state.path(), Secret("right")))
                 .put("KEY", Secret("made-up-0123456789")));
  policy.credentials[0].source = {vault::Source::Kind::vault, "KEY"};
  const test::ScopedVariable no_file("EGRET_VAULT_PASSWORD_FILE", nullptr);
  const test::ScopedVariable password("EGRET_VAULT_PASSWORD", nullptr);
  EXPECT_THAT(warnings(), ElementsAre());
  password.set("right");
  EXPECT_THAT(warnings(), ElementsAre(StartsWith(".env:2:")));
}

}  // namespace
}  // namespace egret::cli
