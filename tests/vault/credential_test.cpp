#include "vault/credential.h"

#include <sys/stat.h>

#include <gmock/gmock.h>

#include "tests/support/results.h"
#include "tests/support/scoped_variable.h"
#include "tests/support/temp_folder.h"
#include "tests/vault/credentials.h"
#include "vault/sources.h"

namespace egret::vault {
namespace {

using test::error_of;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

Result<std::vector<CredentialSpec>> specs_in(std::string_view yaml, const Path& folder = "/work") {
  EGRET_ASSIGN(const auto node, config::parse_document(yaml, folder / "egret.yaml", "egret.yaml"));
  return read_credentials(node);
}

TEST(CredentialsSection, DefaultsToTheVaultAndTheAuthHeaders) {
  const auto spec = must(specs_in("KEY: {hosts: a.test}")).at(0);
  EXPECT_EQ(spec.name, "KEY");
  EXPECT_EQ(spec.source.text(), "vault");
  EXPECT_EQ(spec.source.name, "KEY");
  EXPECT_THAT(spec.headers, ElementsAre("authorization", "x-api-key", "api-key", "x-goog-api-key",
                                        "x-auth-token", "private-token"));
  EXPECT_TRUE(is_auth_header("X-API-Key"));
  EXPECT_FALSE(is_auth_header("Cookie"));
  EXPECT_TRUE(must(read_credentials({})).empty());
}

TEST(CredentialsSection, ReadsEveryKey) {
  const auto specs = must(specs_in(R"(
A: {hosts: a.test, source: "env:OTHER", type: Token, in: ["header:X-Key", "Header:x-key"]}
B: {hosts: a.test, source: "file:keys/../b.txt", in: "header:Cookie"})"));
  EXPECT_EQ(specs.at(0).source.text(), "env:OTHER");
  EXPECT_THAT(specs.at(0).headers, ElementsAre("x-key"));
  EXPECT_EQ(specs.at(1).source.text(), "file:/work/b.txt");
  EXPECT_THAT(specs.at(1).headers, ElementsAre("cookie"));
}

TEST(CredentialsSection, HostsAreRules) {
  const auto spec = must(specs_in("KEY: {hosts: [GET a.test/v1/**, b.test]}")).at(0);
  const auto matches = [&spec](const char* method, const char* authority, const char* path) {
    const auto destination = must(Destination::parse(Scheme::https, authority));
    return spec.hosts.match({method, destination, path}) != nullptr;
  };
  EXPECT_TRUE(matches("GET", "a.test", "/v1/x"));
  EXPECT_TRUE(matches("POST", "b.test", "/"));
  EXPECT_FALSE(matches("POST", "a.test", "/v1/x"));
  EXPECT_FALSE(matches("GET", "a.test", "/v2"));
  EXPECT_FALSE(matches("GET", "b.test:8443", "/"));
}

TEST(CredentialsSection, AMistakeGetsItsPositionAndFix) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[KEY]", "is a map from names"},
      {"KEY:", "needs the hosts"},
      {"KEY: [a.test]", "a credential is a map"},
      {"KEY: {hosts: []}", "needs the hosts"},
      {"KEY: {host: a.test}", "did you mean \"hosts\""},
      {"KEY: {hosts: 'GET http://a.test'}", "only over verified TLS"},
      {"MY-KEY: {hosts: a.test}", "letters, digits and underscores"},
      {"https_proxy: {hosts: a.test}", "the sandbox needs the variable"},
      {"KEY: {hosts: a.test, type: tokn}", "unknown credential type"},
      {"KEY: {hosts: a.test, source: {env: X}}", "with no space"},
      {"KEY: {hosts: a.test, source: 'env:$X'}", "takes the name of a variable"},
      {"KEY: {hosts: a.test, source: 'env:EGRET_VAULT_PASSWORD'}", "cannot be a credential"},
      {"KEY: {hosts: a.test, source: 'file:'}", "unknown source"},
      {"KEY: {hosts: a.test, in: []}", "lists no place"},
      {"KEY: {hosts: a.test, in: Authorization}", "write header:NAME"},
      {"KEY: {hosts: a.test, in: 'header:a b'}", "not a header's name"},
      {"KEY: {hosts: a.test, in: 'header:Host'}", "cannot carry a credential"}};
  for (const auto& [yaml, fix] : cases) {
    EXPECT_THAT(error_of(specs_in(yaml)),
                testing::AllOf(testing::StartsWith("egret.yaml:1:"), HasSubstr(fix)));
  }
}

TEST(CredentialsSection, AMistakeInATypesOwnKeysGetsItsFix) {
  const std::string oauth = "type: oauth2, token_url: 'https://a.test/t', ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"scopes: [a]", "unknown key \"scopes\""},
      {"cache: 5m", "is for a command: or vault-kv: source"},
      {"source: 'command:a', cache: 5", "is not a duration"},
      {"source: 'command:pass a | head'", "no shell reads"},
      {"source: 'command:pass \"a'", "paired quotes"},
      {"source: 'vault-kv:secret'", "takes a path and a field"},
      {"type: aws-sigv4, in: [header:A]", "unknown key \"in\""},
      {"type: aws-sigv4, services: []", "lists nothing"},
      {"type: oauth2", "needs `token_url`"},
      {"type: oauth2, token_url: 'http://a.test/t'", "only over verified TLS"},
      {oauth + "client_id: a", "needs `grant`"},
      {oauth + "grant: client_credentials", "needs `client_id`"},

      {"type: github-app, app_id: 1, installation_id: ../2", "the number that ends"},
      {"files: {/etc/passwd: '${KEY}'}", "in the agent's HOME"},
      {"files: {~/a/../../b: '${KEY}'}", "in the agent's HOME"},
      {"files: {~/a: '$KEY'}", "takes its phantom from ${KEY}"},
      {"files: {~/a: '${KEY} ${HOME}'}", "takes its phantom from ${KEY}"}};
  for (const auto& [settings, fix] : cases) {
    EXPECT_THAT(error_of(specs_in(fmt::format("KEY: {{hosts: a.test, {}}}", settings))),
                testing::AllOf(testing::StartsWith("egret.yaml:1:"), HasSubstr(fix)));
  }
  EXPECT_THAT(error_of(specs_in(
                  "{S3: {hosts: a.test, type: aws-sigv4}, AWS_ACCESS_KEY_ID: {hosts: a.test}}")),
              HasSubstr("two credentials would set the variable AWS_ACCESS_KEY_ID"));
}

TEST(CredentialsSection, NoErrorRepeatsAPastedKey) {
  for (const auto* yaml :
       {"KEY: hunter2", "KEY: {hosts: a.test, value: hunter2}", "KEY: {hosts: 'u:hunter2@a.test'}",
        "KEY: {hosts: a.test, source: hunter2}", "KEY: {hosts: a.test, source: 'env:hunter2!'}",
        "KEY: {hosts: a.test, in: 'header:Authorization: Bearer hunter2'}",
        "ghp_hunter2hunter2hunter2: {hosts: a.test}"}) {
    EXPECT_THAT(error_of(specs_in(yaml)), testing::AllOf(testing::StartsWith("egret.yaml:1:"),
                                                         testing::Not(HasSubstr("hunter2"))));
  }
}

class SourcesTest : public testing::Test {
 protected:
  Result<std::vector<Credential>> load(std::string_view yaml) {
    const auto password = [this] {
      ++times_asked;
      return Secret("right");
    };
    return Sources(folder.path(), password, {})
        .load(must(specs_in(yaml, folder.path())), "coder", {});
  }

  test::TempFolder folder;
  test::ScopedVariable variable{"MADE_UP", "from a variable\n"};
  int times_asked = 0;
};

TEST_F(SourcesTest, EachSourceGivesItsValueForOnePassword) {
  Store store = must(Store::create(folder.path(), Secret("right")));
  must(store.put("A", Secret("from the vault")));
  must(store.put("B", Secret("also from the vault")));
  folder.write("key.txt",
               "\xEF\xBB\xBF"
               "from a file\r\n");
  std::vector<std::string> values;
  for (const auto& credential : must(load(R"(
A: {hosts: a.test}
B: {hosts: a.test}
C: {hosts: a.test, source: "env:MADE_UP"}
D: {hosts: a.test, source: "file:key.txt"})"))) {
    values.emplace_back(credential.value.reveal());
    EXPECT_EQ(credential.phantom.size(), credential.value.size());
  }
  EXPECT_THAT(values, ElementsAre("from the vault", "also from the vault", "from a variable",
                                  "from a file"));
  EXPECT_EQ(times_asked, 1);
  EXPECT_THAT(error_of(load("E: {hosts: a.test}")), HasSubstr("`egret vault add E`"));
}

TEST_F(SourcesTest, AMissingOrUnfitValueSaysWhatToDo) {
  EXPECT_THAT(error_of(load("A: {hosts: a.test}")), HasSubstr("`egret vault add A`"));
  EXPECT_THAT(error_of(load("A: {hosts: a.test, source: 'file:no.txt'}")),
              HasSubstr("no.txt: No such file"));
  variable.set("");
  EXPECT_THAT(error_of(load("A: {hosts: a.test, source: 'env:MADE_UP'}")),
              HasSubstr("MADE_UP is not set"));
  variable.set("key\r\nHost: b.test");
  EXPECT_THAT(error_of(load("A: {hosts: a.test, source: 'env:MADE_UP'}")),
              HasSubstr("more than one line"));
  EXPECT_EQ(times_asked, 0);
}

TEST_F(SourcesTest, WhatIsAtHandNeverWaitsOrWrites) {
  ASSERT_EQ(::mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  const auto specs = must(specs_in(R"(
A: {hosts: a.test}
B: {hosts: a.test, source: "file:pipe"}
D: {hosts: a.test, source: "command:echo never run"}
C: {hosts: a.test, source: "env:MADE_UP"})",
                                   folder.path()));
  const auto credentials = Sources(folder.path() / "state", password_of("x"), {}).at_hand(specs);
  ASSERT_EQ(credentials.size(), 1U);
  EXPECT_EQ(credentials[0].spec.name, "C");
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "state"));
}

}  // namespace
}  // namespace egret::vault
