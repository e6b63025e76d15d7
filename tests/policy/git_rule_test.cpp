#include <gmock/gmock.h>

#include "policy/deep/git.h"
#include "tests/policy/rulings.h"

namespace egret::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string packet(std::string_view line) { return fmt::format("{:04x}{}", line.size() + 4, line); }
std::string updating(std::string_view ref, char id = 'b', std::size_t size = 40) {
  return fmt::format("{} {} {}", std::string(size, 'a'), std::string(size, id), ref);
}
Sent pushing(std::initializer_list<std::string> lines, std::string_view repository = "acme/app") {
  Sent sent{fmt::format("POST git.test/{}/git-receive-pack", repository),
            "",
            {{"Content-Type", "application/x-git-receive-pack-request"}}};
  for (const std::string& line : lines) sent.body += packet(line);
  sent.body += "0000PACK";
  return sent;
}
Sent fetching(std::string_view target) {
  return {fmt::format("POST git.test/{}", target),
          "0000",
          {{"Content-Type", "application/x-git-upload-pack-request"}}};
}
Sent lfs_batch(std::string body) {
  return {"POST git.test/acme/app.git/info/lfs/objects/batch",
          std::move(body),
          {{"Content-Type", "application/vnd.git-lfs+json; charset=utf-8"}}};
}

constexpr std::string_view agent_branches =
    "allow: [{git: git.test/acme/app, push: [agent/**, refs/tags/v*], delete: agent/old}]";

TEST(GitRule, FetchesTheRepositoryAndNothingBesideIt) {
  const auto policy = policy_from("allow: [{git: 'https://git.test/acme/app.git/'}]");
  EXPECT_EQ(verdict(policy, {"GET git.test/acme/app/info/refs?service=git-upload-pack"}), "allow");
  EXPECT_EQ(verdict(policy, fetching("acme/app.git/git-upload-pack")), "allow");
  for (const char* other :
       {"GET git.test/acme/app2/info/refs", "GET git.test/acme/app/settings",
        "POST git.test/acme/app/info/refs", "GET git.test/acme/app/info/lfs/../../../x/info/refs"})
    EXPECT_EQ(verdict(policy, {other}), "no_rule") << other;
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/main")})), "no_rule");
}

TEST(GitRule, EachRefNeedsItsPermission) {
  const auto policy = policy_from(agent_branches);
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/agent/a/b"), updating("refs/tags/v1")})),
            "allow");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/agent/x", 'b', 64)})), "allow");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/Agent/x")})), "no_rule");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/agent/x", '0')})), "no_rule");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/agent/old", '0')})), "allow");
  const Judged mixed =
      judged(policy, pushing({updating("refs/heads/agent/x"), updating("refs/heads/main")}));
  EXPECT_EQ(mixed.ruling.detail, "no rule in the policy allows a push to refs/heads/main");
  EXPECT_EQ(mixed.suggestion, "git:git.test/acme/app push=refs/heads/main");
}

TEST(GitRule, APlainAllowDoesNotWidenItInAnySpelling) {
  const auto policy = policy_from("allow: [git.test, {git: git.test/acme/app}]");
  for (const char* path : {"acme/app", "ACME/App.git", "acme//app", "x/../acme/app", "acme/%61pp"})
    EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/main")}, path)), "no_rule") << path;
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/main")}, "acme/other")), "allow");
}

TEST(GitRule, RestrictionsCoverDeletionAndLetterCase) {
  const auto policy = policy_from(
      "{allow: [git.test], deny: [{git: git.test, push: main}, {git: git.test/acme/secret}],"
      " ask: ['git:git.test/acme/* push=release/*']}");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/MAIN")})), "deny_rule");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/main", '0')})), "deny_rule");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/release/1")})), "ask");
  EXPECT_EQ(
      verdict(policy, pushing({updating("refs/heads/release/1"), updating("refs/heads/main")})),
      "deny_rule");
  EXPECT_EQ(verdict(policy, pushing({updating("refs/heads/topic")})), "allow");
  for (const char* file : {"info/refs", "HEAD", "objects/info/packs"})
    EXPECT_EQ(verdict(policy, {fmt::format("GET git.test/acme/secret.git/{}", file)}), "deny_rule");
  EXPECT_EQ(verdict(policy, {"GET git.test/acme/app/commits/HEAD"}), "allow");
}

TEST(GitRule, AWildcardDoesNotOpenAForgesApi) {
  const auto policy = policy_from("allow: [{git: git.test, push: agent/**}]");
  EXPECT_EQ(verdict(policy, fetching("a/b/c/d/e/git-upload-pack")), "allow");
  for (const Sent& call : {fetching("api/v4/projects/1/repository/files/git-upload-pack"),
                           fetching("files/git-upload-pack?branch=main"),
                           Sent{"POST git.test/files/git-upload-pack", "{}"},
                           Sent{"POST git.test/files/info/lfs/locks/verify", "{}"},
                           Sent{"PUT git.test/api/v3/repos/o/r/contents/info/lfs/x", "{}"}})
    EXPECT_EQ(verdict(policy, call), "body_unreadable") << call.line;
}

TEST(GitRule, APushThatIsAlsoBareDeflateIsRefused) {
  Sent sent = pushing({});
  sent.headers.emplace_back("Content-Encoding", "deflate");
  sent.body = std::string("3000\0", 5);
  EXPECT_THAT(judged(policy_from(agent_branches), sent).ruling.detail, HasSubstr("not plainly"));
}

TEST(GitRule, ReadsShallowAndSignedPushes) {
  const auto policy = policy_from(agent_branches);
  const std::string wishes("push-cert\0 report-status", 24);
  const std::string command = updating("refs/heads/main") + "\n";
  const std::string version = "certificate version 0.1\n";
  const std::string begin = "-----BEGIN PGP SIGNATURE-----\n";
  EXPECT_THAT(acts_in(policy, pushing({"shallow " + std::string(40, 'c'), wishes, version, "\n",
                                       command, begin, "\n", "abc\n", "push-cert-end\n"})),
              ElementsAre("push:refs/heads/main"));
  for (const Sent& odd :
       {pushing({wishes, version, "\n", begin, command, begin, "push-cert-end\n"}),
        pushing({wishes, "\n", begin, "\n", command, "push-cert-end\n"}),
        pushing({wishes, version, "\n", begin, "\n", command, "push-cert-end\n"}),
        pushing({wishes, version, "pusher x\n\n" + command, "\n", begin, "push-cert-end\n"}),
        pushing({wishes, version, "\n", command})})
    EXPECT_EQ(verdict(policy, odd), "body_unreadable");
}

TEST(GitRule, RefusesWhatItCannotRead) {
  const auto policy = policy_from(agent_branches);
  for (const char* ref : {"refs/heads/agent/../main", "refs/heads/agent//x", "HEAD",
                          "refs/heads/agent/x y", "refs/heads/agent/x\nrefs/heads/main"})
    EXPECT_EQ(verdict(policy, pushing({updating(ref)})), "body_unreadable") << ref;
  Sent sent = pushing({});
  EXPECT_EQ(verdict(policy, sent), "allow");
  for (const char* body : {"", "0001", "00zz", "+010x", "0032short"}) {
    sent.body = body;
    EXPECT_EQ(verdict(policy, sent), "body_unreadable") << body;
  }
  const std::string line = packet(updating("refs/heads/agent/" + std::string(3000, 'x')));
  for (sent.body.clear(); sent.body.size() <= policy::max_push_commands_bytes;) sent.body += line;
  sent.body += "0000";
  EXPECT_THAT(judged(policy, sent).ruling.detail, HasSubstr("more than 4 MiB of commands"));
}

TEST(GitRule, SuggestsNoRuleForEveryRepository) {
  const auto policy = policy_from("allow: [{git: git.test}]");
  EXPECT_EQ(judged(policy, pushing({updating("refs/heads/main")}, ".git.git")).suggestion, "");
}

TEST(GitRule, LfsFollowsThePushPermission) {
  const auto reader = policy_from("allow: [{git: git.test/acme/app}]");
  const auto writer = policy_from(agent_branches);
  const Sent object{"PUT git.test/acme/app.git/info/lfs/objects/abc", "bytes"};
  EXPECT_EQ(verdict(reader, lfs_batch(R"({"operation":"download"})")), "allow");
  for (const Sent& upload : {lfs_batch(R"({"operation":"upload"})"), object}) {
    EXPECT_EQ(verdict(reader, upload), "no_rule");
    EXPECT_EQ(verdict(writer, upload), "allow");
  }
  EXPECT_EQ(
      verdict(writer, lfs_batch(R"({"operation":"upload","ref":{"name":"refs/heads/main"}})")),
      "no_rule");
  EXPECT_EQ(verdict(reader, lfs_batch(R"({"operation":"download","Operation":"upload"})")),
            "body_unreadable");
}

}  // namespace
}  // namespace egret::test
