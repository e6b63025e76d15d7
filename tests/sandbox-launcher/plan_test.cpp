#include "sandbox-launcher/plan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "base/environment.h"
#include "sandbox-launcher/process/plan_codec.h"
#include "tests/support/results.h"
#include "tests/support/temp_folder.h"

namespace egret::sandbox {
namespace {

namespace fs = std::filesystem;
using test::error_of;
using test::must;
using testing::Contains;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::Pair;

// A user with a HOME, a project in it, and nothing on PATH but the system's.
class Plan : public testing::Test {
 public:
  Plan() {
    fs::create_directories(workspace);
    set("HOME", home);
    set("PATH", "/usr/bin:/bin");
    set("XDG_CONFIG_HOME", "");
    set("GIT_CONFIG_GLOBAL", "");
  }

  ~Plan() override {
    for (const auto& [name, value] : saved_) {
      value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
    }
  }

  void set(const std::string& name, const std::string& value) {
    saved_.emplace(name, variable(name));
    ::setenv(name.c_str(), value.c_str(), 1);
  }

  Path write(const Path& in_home, std::string_view text = "") const {
    return folder.write("home" / in_home, text);
  }

  SandboxPlan plan() const { return must(make_plan(request)); }
  std::string failure() const { return error_of(make_plan(request)); }

  std::optional<Cover::Kind> cover_at(const Path& path) const {
    const auto covers = plan().covers;
    const auto found = std::ranges::find(covers, path, &Cover::path);
    return found == covers.end() ? std::nullopt : std::optional(found->kind);
  }

  test::TempFolder folder;
  Path home = fs::canonical(folder.path()) / "home";
  Path workspace = home / "project";
  PlanRequest request{.command = {"true"},
                      .policy_file = workspace / "egret.yaml",
                      .policy_discovered = true,
                      .state_folder = home / "state"};

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(Plan, ChangesNothingOnTheHost) {
  request.settings.hidden = {".env"};
  EXPECT_EQ(plan().workspace, workspace);
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(home), {}), 1);
}

TEST_F(Plan, FlagBeatsPolicyForTheWorkspace) {
  request.settings.workspace = write("a/file").parent_path();
  EXPECT_EQ(plan().workspace, home / "a");
  request.workspace_flag = write("b/file").parent_path() / "";
  EXPECT_EQ(plan().workspace, home / "b");
  request.workspace_flag = home / "b/file";
  EXPECT_THAT(failure(), HasSubstr("is not a folder"));
}

TEST_F(Plan, WorkspaceThatHoldsHomeMustBeNamed) {
  for (const Path& wide : {home, home.parent_path(), Path("/")}) {
    request.policy_file = wide / "egret.yaml";
    request.workspace_flag.reset();
    EXPECT_THAT(failure(), HasSubstr("by name with -w"));
    request.workspace_flag = wide;
    EXPECT_EQ(plan().workspace, wide);
  }
}

TEST_F(Plan, ExposesOnlyWhatIsSharedAndNotHidden) {
  request.settings.readable = {{.from = write("data/table").parent_path(), .to = "/data"}};
  request.settings.hidden = {home / "data/*.key", ".env"};
  request.secret_files = {write("project/token")};
  for (const char* name : {"project/main.c", "data/table"}) {
    const Path file = write(name);
    EXPECT_TRUE(plan().exposes(file)) << name;
  }
  for (const char* name : {"notes", "project-2/a", "project/.env", "project/token", "data/a.key"}) {
    const Path file = write(name);
    EXPECT_FALSE(plan().exposes(file)) << name;
  }
}

TEST_F(Plan, HiddenFileIsCoveredInEveryMountThatHoldsIt) {
  request.settings.readable = {{.from = workspace, .to = "/copy"}};
  request.settings.hidden = {"a/b/secret"};
  EXPECT_EQ(cover_at(workspace / "a/b/secret"), Cover::Kind::empty);
  EXPECT_EQ(cover_at("/copy/a/b/secret"), Cover::Kind::empty);
  EXPECT_EQ(cover_at(workspace / "a/b"), Cover::Kind::pinned);
  EXPECT_EQ(cover_at(workspace / "a"), Cover::Kind::pinned);
}

TEST_F(Plan, HideBeatsWriteAndProtection) {
  request.settings.writable = {{.from = write("out/inner/file").parent_path()}};
  request.protected_files = {write("project/egret.yaml")};
  EXPECT_THAT(plan().writable_paths(), Contains(home / "out/inner"));
  EXPECT_EQ(cover_at(workspace / "egret.yaml"), Cover::Kind::read_only);
  request.settings.hidden = {home / "out", "egret.yaml"};
  EXPECT_THAT(plan().writable_paths(), Not(Contains(home / "out/inner")));
  EXPECT_EQ(cover_at(workspace / "egret.yaml"), Cover::Kind::empty);
}

TEST_F(Plan, StateFolderIsNeverShared) {
  const Path vault = write("state/vault.db");
  request.settings.readable = {{.from = home}};
  EXPECT_FALSE(plan().exposes(vault));
  request.settings.readable = {{.from = vault, .position = "egret.yaml:3:9"}};
  EXPECT_THAT(failure(), testing::ContainsRegex("^egret.yaml:3:9: .* state folder"));
  request.settings.readable.clear();
  request.workspace_flag = home / "state";
  EXPECT_THAT(failure(), HasSubstr("the state folder"));
}

TEST_F(Plan, RefusesPathsThatCannotBeShared) {
  for (const char* path : {"/proc", "/sys/kernel", "/dev/null", "/run"}) {
    request.settings.readable = {{.from = path}};
    EXPECT_THAT(failure(), HasSubstr("the sandbox has its own")) << path;
  }
  request.settings.readable = {{.from = home / "absent"}};
  EXPECT_THAT(failure(), HasSubstr("does not exist"));
  fs::create_symlink("loop", home / "loop");
  request.settings.readable = {{.from = home / "loop"}};
  EXPECT_THAT(failure(), HasSubstr("does not exist"));
  request.settings.readable = {{.from = "/usr", .to = home}};
  EXPECT_THAT(failure(), HasSubstr("take the place of the workspace"));
}

TEST_F(Plan, DoesNotFollowALinkThatAnAgentCouldHaveMade) {
  const Path key = write("private/bin/key");
  fs::create_symlink("../private", workspace / "data");
  set("PATH", workspace / "data/bin");
  EXPECT_FALSE(plan().exposes(key));
  request.settings.readable = {{.from = workspace / "data"}};
  EXPECT_THAT(failure(), HasSubstr("a link that an agent could have made"));
}

TEST_F(Plan, UnknownToolchainBringsItsLibrariesButNotItsNeighbours) {
  const Path library = write("tools/lib/a.so");
  const Path notes = write("tools/notes");
  const Path beside_home_bin = write("lib/a.so");
  set("PATH", fmt::format("{}:{}:{}", write("tools/bin/a").parent_path().native(),
                          write("bin/b").parent_path().native(), home.native()));
  EXPECT_TRUE(plan().exposes(library));
  EXPECT_FALSE(plan().exposes(notes));
  EXPECT_FALSE(plan().exposes(beside_home_bin));
}

TEST_F(Plan, PassthroughNeverCarriesACredential) {
  for (const char* name : {"GH", "SOURCE", "EGRET_HOME", "A_TOKEN", "B_TOKEN", "GIT_AUTHOR_NAME"}) {
    set(name, "real");
  }
  set("DATABASE", "postgres://app:made-up@db/main");
  set("HTTPS_PROXY", "http://corp.example.test");
  request.phantoms = {{"GH", "phantom"}};
  request.secret_variables = {"SOURCE"};
  request.settings.env_passthrough = {"*", "GH", "SOURCE", "EGRET_HOME", "A_TOKEN"};

  const auto inside = plan().environment;
  EXPECT_THAT(inside, Contains(Pair("GH", "phantom")));
  EXPECT_THAT(inside, Contains(Pair("A_TOKEN", "real")));
  EXPECT_THAT(inside, Contains(Pair("GIT_AUTHOR_NAME", "real")));
  EXPECT_THAT(inside, Contains(Pair("HTTPS_PROXY", "http://127.0.0.1:3128")));
  for (const char* name : {"SOURCE", "EGRET_HOME", "B_TOKEN", "DATABASE"}) {
    EXPECT_THAT(inside, Not(Contains(Key(name))));
  }
}

TEST_F(Plan, EveryClientIsToldOfTheProxyAndTheBundle) {
  request.ca_certificate = "our certificate";
  const SandboxPlan made = plan();
  EXPECT_THAT(made.files.at("ca-bundle.pem"), testing::EndsWith("our certificate"));
  for (const char* name :
       {"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
        "GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT",
        "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "CODEX_CA_CERTIFICATE"}) {
    EXPECT_THAT(made.environment, Contains(Pair(name, "/run/egret/ca-bundle.pem")));
  }
  for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
    EXPECT_THAT(made.environment, Contains(Pair(name, "http://127.0.0.1:3128")));
  }
  EXPECT_THAT(made.environment, Contains(Pair("no_proxy", HasSubstr("localhost"))));
  EXPECT_THAT(made.environment, Contains(Pair("NODE_USE_ENV_PROXY", "1")));
}

TEST_F(Plan, GitIdentityFollowsConditionalIncludes) {
  write(".gitconfig",
        "[user]\nname=Ada\nemail=home@example.test\n"
        "[includeIf \"gitdir:~/project/\"]\npath=work\n"
        "[includeIf \"gitdir:~/other/\"]\npath=other\n");
  write("work", "[user]\nemail=work@example.test\n");
  write("other", "[user]\nemail=other@example.test\n");
  EXPECT_THAT(plan().files.at("gitconfig"),
              testing::EndsWith("[user]\n\tname = \"Ada\"\n\temail = \"work@example.test\"\n"));
}

TEST_F(Plan, SettingsThatARepositoryIncludesAreReadOnly) {
  write("project/.git/config", "[include]\npath=../shared.gitconfig\n");
  write("project/shared.gitconfig");
  EXPECT_EQ(cover_at(workspace / "shared.gitconfig"), Cover::Kind::read_only);
}

TEST_F(Plan, DescriptionIsSafeForATerminal) {
  request.command = {"a\x1b[2J"};
  request.settings.env = {{"A", "\x1b[2J"}};
  request.settings.hidden = {"\x1b[2J"};
  EXPECT_THAT(plan().describe(), Not(HasSubstr("\x1b")));
}

TEST_F(Plan, ReachesTheHelperWholeOrNotAtAll) {
  const SandboxPlan sent = plan();
  const std::string bytes = encode_plan(sent);
  const SandboxPlan received = must(decode_plan(bytes));
  EXPECT_EQ(received.describe(), sent.describe());
  EXPECT_EQ(received.files, sent.files);
  for (const std::size_t size : {std::size_t{0}, std::size_t{9}, bytes.size() - 1}) {
    EXPECT_FALSE(decode_plan(bytes.substr(0, size)).ok()) << size;
  }
}

}  // namespace
}  // namespace egret::sandbox
