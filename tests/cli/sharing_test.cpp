// Includes, base policies and signatures, as the loader puts them together.
#include <gmock/gmock.h>

#include "base/crypto.h"
#include "cli/policy_file.h"
#include "cli/preset_mirrors.h"
#include "cli/sharing/includes.h"
#include "cli/sharing/signatures.h"
#include "cli/trust/store.h"
#include "cli/trust/table.h"
#include "policy/typed_request.h"
#include "tests/support/results.h"
#include "tests/support/scoped_variable.h"
#include "tests/support/temp_folder.h"

namespace egret::cli {
namespace {

using policy::Action;
using policy::Measure;
using test::error_of;
using test::must;
using testing::HasSubstr;
using testing::Not;

class Sharing : public testing::Test {
 protected:
  void write(const Path& name, const std::string& text) const { folder.write(name, text); }
  void write_base(const std::string& text) const {
    write("base.yaml", "version: 1\n" + text);
    base_variable.set((root / "base.yaml").c_str());
  }
  Result<PolicyFile> load(const std::string& text) const {
    write("p.yaml", "version: 1\n" + text);
    return load_untrusted_policy({.policy_file = (root / "p.yaml").native()});
  }
  static std::string_view verdict(const PolicyFile& file, std::string_view url) {
    const auto request = must(policy::TypedRequest::parse("GET", url));
    return name_of(file.policy.decide(request.query()).verdict);
  }
  static audit::SigningKey new_key() {
    return must(audit::SigningKey::from_pem(must(audit::SigningKey::make_pem())));
  }

  test::TempFolder folder;
  Path root = std::filesystem::canonical(folder.path());
  test::ScopedVariable state{"EGRET_HOME", (root / "state").c_str()};
  test::ScopedVariable base_variable{"EGRET_BASE_POLICY", nullptr};
};

TEST_F(Sharing, ADiamondIsReadOnceAndARateCountsOnce) {
  write("a.yaml", "include: sub/c.yaml");
  write("sub/b.yaml", "include: [c.yaml, ../sub/./c.yaml]\nask: [{host: x.test, rate: 2/min}]");
  write("sub/c.yaml", "allow: [c.test]\nask: [{host: x.test, rate: 2/min}]");
  const PolicyFile file = must(load("include: [a.yaml, sub/b.yaml]"));
  EXPECT_EQ(file.files.size(), 4U);
  EXPECT_EQ(file.policy.allow.rules().size(), 1U);
  EXPECT_EQ(file.policy.rates.size(), 1U);
}

TEST_F(Sharing, ACycleIsFoundThroughALinkedFolder) {
  std::filesystem::create_directory_symlink(root, root / "again");
  write("a.yaml", "include: again/a.yaml");
  EXPECT_THAT(error_of(load("include: a.yaml")), HasSubstr("form a cycle"));
}

TEST_F(Sharing, IncludesStopJustPastEachLimit) {
  for (std::size_t i = 1; i <= max_included_files + 1; ++i) {
    write(fmt::format("deep{}.yaml", i),
          i <= max_include_depth ? fmt::format("include: deep{}.yaml", i + 1) : "version: 1");
    write(fmt::format("wide{}.yaml", i), "version: 1");
  }
  must(load("include: deep2.yaml"));
  EXPECT_THAT(error_of(load("include: deep1.yaml")), HasSubstr("nested 8 deep"));

  std::string list = "include:\n";
  for (std::size_t i = 1; i <= max_included_files; ++i) list += fmt::format("- wide{}.yaml\n", i);
  must(load(list));
  EXPECT_THAT(error_of(load(list + "- wide65.yaml")), HasSubstr("64 files"));

  write("big.yaml", "#" + std::string(max_included_bytes / 2 - 1, ' '));
  std::filesystem::create_symlink("big.yaml", root / "big2.yaml");
  EXPECT_THAT(error_of(load("include: [big.yaml, big2.yaml, deep8.yaml]")), HasSubstr("8 MiB"));
}

TEST_F(Sharing, AnErrorTellsNothingOfAFileThatHoldsNoRules) {
  for (const char* text : {"swordfish", "swordfish: 1", "swordfish: 1\nswordfish: 2", "- swordfish",
                           "version: swordfish", "a: *swordfish", "[swordfish]\nkey = swordfish",
                           "include: []\nswordfish: 1"}) {
    write("private", text);
    EXPECT_THAT(error_of(load("include: private")),
                AllOf(HasSubstr("private"), Not(HasSubstr("swordfish"))));
  }
}

TEST_F(Sharing, OnlyAPolicyWithIncludesHasADigestOtherThanItsFiles) {
  EXPECT_EQ(must(load("")).digest, sha256("version: 1\n").hex());
  write("a.yaml", "allow: [a.test]");
  const std::string before = must(load("include: a.yaml")).digest;
  write("a.yaml", "allow: [b.test]");
  const PolicyFile after = must(load("include: a.yaml"));
  EXPECT_NE(after.digest, before);
  for (const auto& [digest, text] : texts_of_policy(after)) EXPECT_EQ(sha256(text).hex(), digest);
}

TEST_F(Sharing, TheTrustStoreKeepsIncludedTextsAndOpensARecordWithout) {
  write("a.yaml", "allow: [a.test]");
  const PolicyFile file = must(load("include: a.yaml"));
  const auto store = must(trust::Store::open());
  must(store.save(file.snapshot, trust::Standing::trusted));
  EXPECT_EQ(must(store.find(*file.path)).value().snapshot.included, file.snapshot.included);

  must(trust::write_table(root / "state/trust" / (sha256(file.path->native()).hex() + ".policy"),
                          "egret-trusted-policy",
                          {{"standing", "trusted"},
                           {"named-as", file.path->native()},
                           {"file", file.path->native(), sha256("x").hex()},
                           {"bytes", "x"}}));
  EXPECT_EQ(must(store.find(*file.path)).value().snapshot.bytes, "x");
}

TEST_F(Sharing, ABaseIsACeilingOnlyIfItOrAnIncludeHasTheKeyAllow) {
  write("list.yaml", "allow: [b.test]");
  for (const auto& [base, expected] : {std::pair{"deny: [b.test]", "allow"},
                                       {"allow:", "deny"},
                                       {"include: list.yaml", "deny"},
                                       {"mode: ask", "ask"}}) {
    write_base(base);
    EXPECT_EQ(verdict(must(load("mode: observe")), "https://a.test"), expected) << base;
  }
}

TEST_F(Sharing, ABasesPresetCoversThePublicRegistryThoughTheProjectHasNoPreset) {
  write_base("allow: [{preset: pypi, rate: 5/min}]");
  PolicyFile file = must(load("allow: [pypi.org]"));
  must(add_preset_mirrors(file));
  const auto request = must(policy::TypedRequest::parse("GET", "https://pypi.org/simple/x/"));
  const auto decision = file.policy.decide(request.query());
  EXPECT_TRUE(decision.allowed());
  EXPECT_TRUE(file.policy.rates.at(0).applies_to(request.query(), decision));
}

TEST_F(Sharing, TheStricterLimitWinsAndOnesWithOtherPeriodsAllHold) {
  write_base(
      "limits: {max_requests: 500/day, max_upload: 1MiB, max_duration: 1h, max_cost: 5, prices: "
      "{m*: {input: 3, output: 9}}}");
  const PolicyFile file =
      must(load("limits: {max_requests: 50, max_upload: 2MiB, max_duration: 1m, on_limit: deny, "
                "prices: {model: {input: 0, output: 0}}}"));
  const policy::Limits& limits = file.policy.limits;
  EXPECT_EQ(limits.caps_on(Measure::requests).size(), 2U);
  EXPECT_EQ(limits.caps_on(Measure::upload).at(0).text, "1MiB");
  EXPECT_EQ(limits.duration.value().text, "1m");
  EXPECT_EQ(limits.price_of("model")->input, 3);
  EXPECT_TRUE(limits.kills);
  EXPECT_THAT(file.warnings, testing::Contains(HasSubstr("killed all the same")));
}

TEST_F(Sharing, ABaseThatSaysNothingOfASectionLeavesIt) {
  write_base("deny: [b.test]");
  const PolicyFile file = must(load(
      "limits: {max_requests: 5, on_limit: deny}\ndlp: {secrets: 'off'}\naudit: {rotate: 1GiB}"));
  EXPECT_FALSE(file.policy.limits.kills);
  EXPECT_TRUE(file.policy.dlp.base_secrets.empty());
  EXPECT_EQ(file.audit.rotate, 1U << 30);

  write_base("audit: {sync: always, rotate: 1MiB}");
  const audit::Settings audit = must(load("audit: {sync: batch, rotate: 1GiB}")).audit;
  EXPECT_EQ(audit.sync, audit::Settings::Sync::always);
  EXPECT_EQ(audit.rotate, 1U << 20);
}

TEST_F(Sharing, AskingCannotUndoRedaction) {
  EXPECT_EQ(policy::stricter_of(Action::ask, Action::redact), Action::deny);
  EXPECT_EQ(policy::stricter_of(Action::flag, Action::redact), Action::redact);
}

TEST_F(Sharing, ASignatureBindsEachTextToItsPlace) {
  write("a.yaml", "allow: [a.test]");
  write("b.yaml", "deny: [b.test]");
  const auto key = new_key();
  const std::vector keys{key.public_key()};
  const PolicyFile parsed = must(load("include: [a.yaml, b.yaml]"));
  must(sign_policy(parsed, key));

  write("a.yaml", "deny: [b.test]");
  write("b.yaml", "allow: [a.test]");
  EXPECT_THAT(error_of(signer_among(must(load("include: [a.yaml, b.yaml]")), keys)),
              HasSubstr("a.yaml has changed"));
  EXPECT_EQ(must(signer_among(parsed, keys)), key.public_key());  // The disk is not read again.
}

TEST_F(Sharing, SigningKeepsOthersSignaturesOfTheSameVersionAlone) {
  const auto first = new_key();
  const auto second = new_key();
  const std::vector keys{first.public_key()};
  must(sign_policy(must(load("")), first));
  must(sign_policy(must(load("")), second));
  must(signer_among(must(load("")), keys));
  must(sign_policy(must(load("name: b")), second));
  EXPECT_THAT(error_of(signer_among(must(load("name: b")), keys)),
              HasSubstr("no signature by an accepted key"));
}

}  // namespace
}  // namespace egret::cli
