#include "cli/demo/tour.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/c_list.h"
#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

constexpr std::string_view demo_policy = R"(version: 1
name: demo
allow:
  - GET api.demo.test/v1/**
credentials:
  DEMO_KEY:
    hosts: [api.demo.test]
upstream:
  hosts: {{api.demo.test: "{}"}}
  ca_file: origin-ca.pem
)";

// A user with a home, a state folder and a project of their own.
class DemoUser {
 public:
  explicit DemoUser(const Path& home)
      : project_(home / "project"),
        output_(home / "output"),
        environment_{"HOME=" + home.string(), "EGRET_HOME=" + (home / "state").string(),
                     "EGRET_VAULT_PASSWORD=" + random_hex(32),
                     "PATH=" + variable("PATH").value_or("/usr/bin:/bin")} {}

  const Path& project() const { return project_; }

  // Shows the command, runs it, and shows and returns all that it printed.
  Result<std::string> egret(std::vector<std::string> words, const Path& input = "/dev/null") {
    std::string shown = "$ egret";
    for (const std::string& word : words) shown += " " + shell_quote(word);
    print("{}", shown);
    words.insert(words.begin(), "egret");

    EGRET_ASSIGN(const int status, execute(words, input));
    EGRET_ASSIGN(std::string output, read_file(output_, std::size_t{1} << 20));
    if (!output.empty()) print("{}", trim(output));
    EGRET_TRY(finish_output());
    if (status != 0) return error("the demo needs curl and a machine that passes `egret doctor`");
    return output;
  }

 private:
  Result<int> execute(std::vector<std::string>& words, const Path& input) {
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_addchdir_np(&actions, project_.c_str());
    ::posix_spawn_file_actions_addopen(&actions, 0, input.c_str(), O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&actions, 1, output_.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                       0600);
    ::posix_spawn_file_actions_adddup2(&actions, 1, 2);
    pid_t child = 0;
    const int failure = ::posix_spawn(&child, "/proc/self/exe", &actions, nullptr,
                                      as_c_list(words).data(), as_c_list(environment_).data());
    ::posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) return errno_error(failure, "cannot start egret");
    int status = 0;
    if (::waitpid(child, &status, 0) != child) return system_error("cannot wait for egret");
    return status;
  }

  Path project_;
  Path output_;
  std::vector<std::string> environment_;
};

Status demo_check(bool holds, std::string_view claim) {
  if (!holds) return error("the demo expected that {}, and it is not so", claim);
  print("ok: {}", claim);
  return {};
}

Status show_set_up(DemoUser& user, const DemoSetting& setting) {
  const std::string policy = fmt::format(demo_policy, setting.origin_address.text());
  EGRET_TRY(make_private_folder(user.project()));
  EGRET_TRY(replace_file(user.project() / "egret.yaml", policy));
  EGRET_TRY(replace_file(user.project() / "origin-ca.pem", setting.origin_ca));
  EGRET_TRY(replace_file(setting.folder / "key", setting.key));

  print("1. A policy, and a made-up key in the vault: {}\n", setting.key);
  print("$ cat egret.yaml\n{}", trim(policy));
  EGRET_TRY(user.egret({"trust"}));
  EGRET_TRY(user.egret({"vault", "add", "DEMO_KEY"}, setting.folder / "key"));
  return {};
}

Status show_swap(DemoUser& user, const DemoSetting& setting) {
  print("\n2. The sandbox holds a phantom, and the origin gets the real key.\n");
  EGRET_ASSIGN(const std::string seen, user.egret({"run", "printenv", "DEMO_KEY"}));
  EGRET_TRY(demo_check(!trim(seen).empty() && !contains(seen, setting.key),
                       "the sandbox does not have the real key"));
  EGRET_TRY(
      user.egret({"run", "sh", "-c",
                  R"(curl -sS -H "Authorization: Bearer $DEMO_KEY" https://api.demo.test/v1/me)"}));
  return demo_check(setting.origin.authorised_requests() == 1, "the origin got the real key");
}

Status show_denial(DemoUser& user, const DemoSetting& setting) {
  print("\n3. A request that no rule allows is denied.\n");
  EGRET_ASSIGN(const std::string answer,
               user.egret({"run", "curl", "-sS", "-X", "DELETE", "https://api.demo.test/v1/me"}));
  return demo_check(contains(answer, "no_rule") && setting.origin.requests() == 1,
                    "the denied request never reached the origin");
}

Status show_log(DemoUser& user) {
  print("\n4. Both requests are in a hash-chained log.\n");
  EGRET_ASSIGN(const std::string log, user.egret({"audit", "--host", "api.demo.test"}));
  EGRET_TRY(user.egret({"audit", "verify"}));
  return demo_check(contains(log, "GET") && contains(log, "DELETE"), "the log is whole");
}

}  // namespace

Status give_tour(const DemoSetting& setting) {
  DemoUser user(setting.folder);
  EGRET_TRY(show_set_up(user, setting));
  EGRET_TRY(show_swap(user, setting));
  EGRET_TRY(show_denial(user, setting));
  EGRET_TRY(show_log(user));
  print("\nTo try it on a project of your own: egret init");
  return {};
}

}  // namespace egret::cli
