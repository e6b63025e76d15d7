#include <gtest/gtest.h>

#include <map>

#include "base/text.h"
#include "sandbox-launcher/commands/matching.h"
#include "sandbox-launcher/commands/passwords.h"

namespace egret::sandbox::commands {
namespace {

// A workspace at /work, with a link in it to /data. Nothing here is on any disk.
class MadeUpFiles final : public Surroundings {
 public:
  std::vector<std::string> names_of(const Path& program, std::string_view /*called_as*/) override {
    return program.filename() == "copy" ? std::vector<std::string>{"git"}
                                        : std::vector<std::string>{};
  }
  std::string start_of(const Path& file) override { return files[file.lexically_normal()]; }
  Path real_folder(const Path& folder) override {
    const Path plain = (folder / "").lexically_normal().parent_path();
    return plain == "/work/link" ? "/data" : plain;
  }
  bool is_outside(const Path& real) const override {
    return !is_within(real, "/work") && !is_within(real, "/tmp");
  }
  Path home() const override { return "/home/me"; }
  bool is_out_of_time() const override { return false; }

  std::map<Path, std::string> files{{"/work/.git/HEAD", "ref: refs/heads/topic\n"},
                                    {"/work/on-main/.git/HEAD", "ref: refs/heads/main\n"},
                                    {"/work/tree/.git", "gitdir: ../on-main/.git\n"}};
};

std::vector<std::string> words_in(std::string_view line) {
  const auto words = split(line, ' ');
  return {words.begin(), words.end()};
}

class CommandMatching : public testing::Test {
 protected:
  void use(std::string_view section) {
    const auto document = config::parse_document(section, "/work/egret.yaml", "egret.yaml");
    auto read = Rules::read(*document);
    ASSERT_TRUE(read) << read.error().message;
    rules = std::move(*read);
  }

  std::string_view verdict_on(const Launch& launch) {
    const auto found = match(rules, launch, around);
    return !found ? "allow" : found->denies ? "deny" : "ask";
  }

  void expect(std::string_view verdict, std::initializer_list<std::string_view> lines) {
    for (const std::string_view line : lines) {
      const auto words = words_in(line);
      EXPECT_EQ(verdict_on({"1", "/work", words[0], words[0], words}), verdict) << line;
    }
  }

  Rules rules;
  MadeUpFiles around;
};

TEST_F(CommandMatching, OptionsCountInAnyOrderAndSpelling) {
  use("deny: [rm -rf, kubectl delete --namespace=prod*, find -delete]");
  expect("deny", {"rm -rf x", "rm -fr x", "rm x -r -f", "rm -vRf x", "rm --recursive --force x",
                  "rm --rec --f x", "kubectl --namespace production delete pod",
                  "kubectl delete pod --namespace=prod", "find . -delete"});
  expect("allow", {"rm -r x", "rm -- -rf", "rm --r-f x", "rmdir -rf", "kubectl delete pod",
                   "kubectl delete --namespace=test", "find . -depth -ls -type f"});
}

TEST_F(CommandMatching, OperandsCountInOrderAndPathsAsPlaces) {
  use("deny: [aws s3 rm, cat /etc/*.key, cat ~/.ssh/**]");
  expect("deny", {"aws --profile x s3 rm a", "cat ../etc//a.key", "cat /home/me/.ssh/a/b"});
  expect("allow", {"aws rm s3", "cat /etc/deep/a.key", "cat etc/a.key"});
}

TEST_F(CommandMatching, GitsSubcommandIsTheFirstOperandAfterItsOwnOptions) {
  use("ask: [git push]");
  expect("ask", {"git push", "git -C d push", "git -c a=b --no-pager --git-dir d push x",
                 "/usr/lib/git-core/git-push origin"});
  expect("allow", {"git stash push", "git commit -m push", "git -C push status", "git", "git -C"});
}

TEST_F(CommandMatching, ThePresetKnowsEveryFormOfForcingMain) {
  use("preset: cautious");
  expect("deny",
         {"git push -f origin main", "git push origin main --force", "git push -uf o master",
          "git push --force-with-lease=main:abc origin main", "git push origin +main",
          "git push origin +HEAD:main", "git push -f origin x:refs/heads/main",
          "git push --mirror origin", "git push -f --all", "git -C on-main push -f",
          "git -C on-main/sub push -f origin", "git -C tree push -f origin HEAD",
          "git -C on-main push -o x -f origin", "git push o +refs/heads/*:refs/heads/*",
          "git --git-dir=on-main/.git push --force-w", "git -C /unknown push -f"});
  expect("ask", {"git push origin main", "git push -f", "git push -f origin main:topic",
                 "git push -f origin maintenance", "git push -oforce origin main",
                 "git push --follow-tags origin main", "git -C on-main push -f origin topic"});
}

TEST_F(CommandMatching, ThePresetTellsRemovalsApart) {
  use("preset: cautious");
  expect("deny", {"rm -rf /", "rm -fr //", "rm -r /tmp/..", "rm -rf ..", "mkfs.ext4 /dev/x",
                  "rm -rf /bin /etc /tmp /usr /work", "rm --no-preserve-root -R /."});
  expect("ask", {"rm /data/x", "rm a ../data", "rm link/x", "rm -r link/", "find /data -delete",
                 "ssh host", "psql"});
  expect("allow", {"rm -rf /tmp/x", "rm -rf build", "rm link", "rm -f ", "find /data -name x",
                   "ssh-keygen"});
}

TEST_F(CommandMatching, OnlyFindsStartingPointsArePlaces) {
  use("preset: cautious");
  expect("ask", {"find -L . /data -delete", "find -D tree -- /data -delete"});
  expect("allow", {"find -delete", "find . -newer /data/x -delete"});
  const auto in_data = [this](std::string_view line) {
    return verdict_on({"1", "/data", "find", "find", words_in(line)});
  };
  EXPECT_EQ(in_data("find -delete"), "ask");
  EXPECT_EQ(in_data("find /tmp ( -type f ) -delete"), "allow");
}

TEST_F(CommandMatching, ALauncherIsSeenThrough) {
  use("ask: [git push, pip install, deploy.sh]");
  expect(
      "ask",
      {"/lib64/ld-linux-x86-64.so.2 --library-path /lib /usr/bin/git push", "ld.so ./copy push",
       "busybox git push", "python3.11 -I -m pip install x", "python3 -Wignore::X -Impip install",
       "python3 /usr/bin/pip install", "bash -e -o pipefail deploy.sh", "busybox sh ./deploy.sh",
       "bash -euo pipefail deploy.sh", "bash +x deploy.sh", "bash +o posix deploy.sh",
       "sh - deploy.sh", "python3 -uW ignore -m pip install", "perl -MData::Dumper deploy.sh"});
  expect("allow",
         {"sh -c deploy.sh", "bash -lc deploy.sh", "python3 -c pip install", "cat deploy.sh",
          "python3 other.py pip install", "python3 -m", "python3 - deploy.sh"});
}

TEST_F(CommandMatching, AProgramHasEveryNameThatItGoesBy) {
  use("ask: [git push]");
  EXPECT_EQ(verdict_on({"1", "/work", "/usr/bin/git", "/opt/x", {"ls", "push"}}), "ask");
  EXPECT_EQ(verdict_on({"1", "/work", "./g", "/usr/bin/git", {"g", "push"}}), "ask");
  EXPECT_EQ(verdict_on({"1", "/work", "./g", "/work/g", {"git", "push"}}), "ask");
  EXPECT_EQ(verdict_on({"1", "/work", "./g", "/work/g", {}}), "allow");
  around.files[""] = "#! /usr/bin/git push\n";
  EXPECT_EQ(verdict_on({"1", "/work", "./g", "/work/g", {"g"}}), "ask");
}

TEST(CommandRules, AMistakeIsNamed) {
  for (const auto& [section, said] :
       std::map<std::string, std::string>{{"ask: [/usr/bin/git]", "without its folder"},
                                          {"ask: ['a && b']", "no shell reads it"},
                                          {"deny: ['']", "starts with a program's name"},
                                          {"deny: [rm <outsde>]", "the only placeholder"},
                                          {"preset: cautios", "did you mean \"cautious\""},
                                          {"allow: [ls]", "allow"}}) {
    const auto read = Rules::read(*config::parse_document(section, "/egret.yaml", "egret.yaml"));
    ASSERT_FALSE(read) << section;
    EXPECT_TRUE(contains(read.error().message, said)) << read.error().message;
  }
}

TEST(CommandPasswords, AreHiddenByTheirPlace) {
  for (const auto& [line, safe] : std::map<std::string, std::string>{
           {"x --password=a --token b c", "x --password=[hidden] --token [hidden] c"},
           {"env PGPASSWORD=a A=b", "env PGPASSWORD=[hidden] A=b"},
           {"/bin/mysql -pa -p db", "/bin/mysql -p[hidden] -p db"},
           {"docker login -p a r", "docker login -p [hidden] r"},
           {"curl -u me:a --user-agent b", "curl -u [hidden] --user-agent b"},
           {"curl -sSu me:a b", "curl -sSu [hidden] b"},
           {"aws configure set aws_secret_access_key a",
            "aws configure set aws_secret_access_key [hidden]"},
           {"npm config set //r/:_authToken a", "npm config set //r/:_authToken [hidden]"},
           {"npm config set registry a", "npm config set registry a"},
           {"psql postgres://me:a@b@h:1/d", "psql postgres://me:[hidden]@h:1/d"},
           {"psql postgres://me:a/b@h/d", "psql postgres://me:[hidden]@h/d"},
           {"curl http://[::1]/a@b ssh://me@h:d/a@b", "curl http://[::1]/a@b ssh://me@h:d/a@b"},
           {"psql --password -h a", "psql --password -h a"},
           {"ssh -p 22 --no-password h http://h:1/a@b",
            "ssh -p 22 --no-password h http://h:1/a@b"}}) {
    EXPECT_EQ(without_passwords(words_in(line)), words_in(safe));
    EXPECT_EQ(without_passwords({"sh", "-c", line}).back(), safe);
  }
  using Words = std::vector<std::string>;
  EXPECT_EQ(without_passwords({"--password=a b", "Authorization: Basic a", "A_KEY='a b' c",
                               R"({"password": "a b", "c": 1})"}),
            (Words{"--password=[hidden]", "Authorization: [hidden]", "A_KEY=[hidden] c",
                   R"({"password": [hidden], "c": 1})"}));
}

}  // namespace
}  // namespace egret::sandbox::commands
