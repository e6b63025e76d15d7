#include "cli/client_setup.h"

#include <sys/stat.h>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/results.h"
#include "tests/support/temp_folder.h"

namespace egret::cli {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;

class ClientExport : public testing::Test {
 protected:
  Status write(const std::string& agent, const std::string& phantom = "phantom") const {
    const ClientSetup client{
        agent, {.variables = {{"KEY", phantom}}}, proxy_at({IpAddress::v4(0), 3128})};
    return export_client_files(folder, {&client, 1}, temp.path(), "the CA\n");
  }

  struct stat info(const Path& name) const {
    struct stat found {};
    EXPECT_EQ(::lstat((folder / name).c_str(), &found), 0) << name;
    return found;
  }

  std::string text(const Path& name) const { return must(read_file(folder / name, 1 << 24)); }

  test::TempFolder temp;
  Path folder = temp.path() / "export";
};

TEST_F(ClientExport, AnotherUserCanReadAnAgentsFolderWhateverTheUmask) {
  const mode_t before = ::umask(077);
  const Status written = write("coder");
  ::umask(before);
  must(written);
  EXPECT_EQ(info(".").st_mode, S_IFDIR | 0700);
  EXPECT_EQ(info("coder").st_mode, S_IFDIR | 0755);
  EXPECT_EQ(info("coder/with-env").st_mode, S_IFREG | 0755);
  for (const char* name : {"env", "env.list", "env.json", "ca.pem", "ca-bundle.pem", "cacerts"}) {
    EXPECT_EQ(info(Path("coder") / name).st_mode, S_IFREG | 0644) << name;
  }
  EXPECT_THAT(text("coder/env"), HasSubstr("export SSL_CERT_FILE=/run/egret/ca-bundle.pem\n"));
  EXPECT_THAT(text("coder/env.list"), HasSubstr("@127.0.0.1:3128\n"));
  EXPECT_THAT(text("coder/ca-bundle.pem"), testing::EndsWith("the CA\n"));
}

TEST_F(ClientExport, OnlyWhatChangedIsReplaced) {
  must(write("coder", "first"));
  const auto mounted = info("coder").st_ino;
  const auto bundle = info("coder/ca-bundle.pem").st_ino;
  must(write("coder", "second"));
  EXPECT_EQ(info("coder").st_ino, mounted);
  EXPECT_EQ(info("coder/ca-bundle.pem").st_ino, bundle);
  EXPECT_THAT(text("coder/env.json"), HasSubstr(R"("KEY":"second")"));
}

TEST_F(ClientExport, NoNameLeadsOutOfTheFolder) {
  for (const auto& [agent, name] : {std::pair{"..", "%2E."}, {"../a b", "%2E.%2Fa%20b"}}) {
    must(write(agent));
    EXPECT_EQ(text(Path(name) / "ca.pem"), "the CA\n");
  }
}

TEST_F(ClientExport, NoLinkIsFollowed) {
  const Path other = temp.write("other/file", "untouched");
  std::filesystem::create_directories(folder / "coder");
  std::filesystem::create_symlink(other, folder / "coder/env");
  must(write("coder"));
  EXPECT_EQ(text(other), "untouched");

  std::filesystem::create_symlink(other.parent_path(), folder / "tester");
  EXPECT_THAT(error_of(write("tester")), HasSubstr("is a file or a link"));
}

}  // namespace
}  // namespace egret::cli
