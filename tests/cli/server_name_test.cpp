#include "cli/mcp/server_name.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace egret::cli {
namespace {

std::string name_for(std::string_view command) {
  const auto words = split(command, ' ');
  return server_name_of(std::vector<std::string>(words.begin(), words.end()));
}

TEST(ServerName, IsThatOfWhatIsLaunched) {
  EXPECT_EQ(name_for("/usr/bin/notes --stdio"), "notes");
  EXPECT_EQ(name_for("npx -y @acme/server-git@2 ."), "server-git");
  EXPECT_EQ(name_for("uvx mcp-server-time==1.0"), "mcp-server-time");
  EXPECT_EQ(name_for("python3.12 -m notes.server"), "notes.server");
  EXPECT_EQ(name_for("uv run tools/notes.py"), "notes");
}

TEST(ServerName, IsNeverGuessed) {
  EXPECT_EQ(name_for("uvx --from notes serve"), "");
  EXPECT_EQ(name_for("node"), "");
  EXPECT_EQ(name_for("./a*b"), "");
  EXPECT_EQ(name_for("node dist/index.js"), "");
  EXPECT_EQ(name_for("docker run notes"), "");
}

}  // namespace
}  // namespace egret::cli
