#include "policy/deep/mcp.h"

#include <gtest/gtest.h>

#include <thread>

#include "proxy/mcp/framings.h"
#include "proxy/mcp/lists.h"
#include "proxy/mcp/pins.h"
#include "tests/support/results.h"
#include "tests/support/temp_folder.h"

namespace egret::proxy::mcp {
namespace {

using test::must;

std::string with_ok_items(std::string_view text) {
  const auto filtered = filter_lists(
      text, [](const policy::Act& act, const policy::Json&) { return act.name.starts_with("ok"); });
  return filtered ? filtered->value_or("unchanged") : filtered.error().message;
}

TEST(McpLists, WhatStaysKeepsItsBytes) {
  EXPECT_EQ(
      with_ok_items(R"( {"id":1e0, "result":{"tools":[ {"name":"no"}, )"
                    R"({"name":"ok", "n":1.10, "m":123456789012345678901, "s":"\u00e9]"} ] }} )"),
      R"( {"id":1e0, "result":{"tools":[)"
      R"({"name":"ok", "n":1.10, "m":123456789012345678901, "s":"\u00e9]"}] }} )");
}

TEST(McpLists, OtherMessagesAreNotEvenParsed) {
  for (const char* text :
       {R"({"result":{"tools":[ {"name":"ok"} ]}})", R"({"result":{"tools":null}})", "", "a banner",
        R"({"result":{"capabilities":{"tools":{}}}})", R"({"result":{"n":NaN,"n":"\u00e9"}})",
        R"({"method":"sampling/createMessage","params":{"tools":[{"name":"no"}]}})"})
    EXPECT_EQ(with_ok_items(text), "unchanged") << text;
}

TEST(McpLists, AListThatCannotBeReadIsAnError) {
  EXPECT_EQ(with_ok_items(R"({"result":{"tools":[],"tools":[]}})"), "its JSON has duplicate keys");
  EXPECT_EQ(with_ok_items(R"({"result":{"tools":{}}})"), "its list is not an array");
  EXPECT_TRUE(with_ok_items(R"({"result":{"tools":[)").starts_with("its JSON is malformed"));
  EXPECT_EQ(with_ok_items(R"({"result":{"tools":[{"name":"ok","Name":"no"},3]}})"),
            R"({"result":{"tools":[]}})");
}

TEST(McpEvents, OnlyAnEventsDataWaits) {
  const auto edit = [](std::string_view message, std::string_view) {
    return message == "a\nb" ? std::optional<std::string>("c") : std::nullopt;
  };
  const auto filter = edit_events(edit, 100);
  EXPECT_EQ(must(filter->pass(": alive\r", false)), ": alive\r");
  EXPECT_EQ(must(filter->pass("\nid: 1\r\ndata:x\r\n", false)), "\nid: 1\r\n");
  EXPECT_EQ(must(filter->pass("\r", false)), "data:x\r\n\r");
  EXPECT_EQ(must(filter->pass("\ndata: a\nid: 2\ndata: b\n\n", false)), "\ndata: c\nid: 2\n\n");
  EXPECT_EQ(must(filter->pass("data: " + std::string(90, 'x'), false)), "");
  EXPECT_GE(filter->held(), 96U);
  EXPECT_FALSE(filter->pass("xxxxx", false));
}

TEST(McpCallers, OnlyRequestsAreAnswered) {
  const auto callers = Callers::of_requests(
      R"([{"id":"a","method":"x"},{"method":"n"},{"id":2,"result":{}},{"id":1.0,"method":"x"}])");
  EXPECT_EQ(callers.ids, (std::vector<std::string>{R"("a")", "1.0"}));
  EXPECT_TRUE(callers.is_whole);
  EXPECT_EQ(Callers::of_requests(R"({"id":7,"params":{"cut":"sh)").ids.at(0), "7");
  EXPECT_FALSE(Callers::of_requests(R"({"id":{},"method":"x"})").is_whole);
}

TEST(McpHeaders, ARepeatedNameMustAgreeEvenInBase64) {
  const auto is_read = [](std::string_view name, std::string_view header) {
    http::Headers headers;
    headers.add("Content-Type", "application/json");
    headers.add("Mcp-Name", header);
    const std::string body =
        fmt::format(R"({{"id":1,"method":"tools/call","params":{{"name":"{}"}}}})", name);
    const Destination nowhere;
    const policy::Message message{{"POST", nowhere, "/"}, "", headers, body};
    policy::Contents contents(message);
    return policy::mcp_acts(contents).ok();
  };
  EXPECT_TRUE(is_read("now", "now"));
  EXPECT_TRUE(is_read("now", "=?base64?bm93?="));
  EXPECT_TRUE(is_read("café", "=?base64?Y2Fmw6k=?="));
  EXPECT_FALSE(is_read("café", "erase"));
  EXPECT_FALSE(is_read("now", "=?base64?="));
}

Pin pin_of(std::string_view json, std::string tool = "read") {
  Pin pin = describe_tool(must(policy::parse_strict_json(json)));
  pin.tool = std::move(tool);
  return pin;
}

TEST(McpPins, OnlyTheMeaningCounts) {
  const std::string digest = pin_of(R"({"description":"é","inputSchema":{"a":1,"b":[2]}})").digest;
  EXPECT_EQ(pin_of(R"({"inputSchema":{"b":[2.0], "a":1},"_meta":1,"description":"\u00e9"})").digest,
            digest);
  EXPECT_NE(pin_of(R"({"description":"é","inputSchema":{"a":1,"b":[3]}})").digest, digest);
}

TEST(McpPins, OfRivalsOnlyOneIsFirst) {
  const test::TempFolder folder;
  std::atomic<int> firsts = 0;
  std::vector<std::thread> rivals;
  rivals.reserve(8);
  for (int i = 0; i < 8; ++i) {
    rivals.emplace_back([&, i] {
      const Pin pin = pin_of(fmt::format(R"({{"title":{}}})", i));
      if (must(PinCheck(folder.path(), "coder").holds(pin))) ++firsts;
    });
  }
  for (std::thread& rival : rivals) rival.join();
  EXPECT_EQ(firsts, 1);
  EXPECT_TRUE(must(stored_pins(folder.path())).at(0).changed);
}

TEST(McpPins, AnAgentHasOnlySoMany) {
  const test::TempFolder folder;
  PinCheck check(folder.path(), "coder");
  for (std::size_t i = 0; i < max_pins; ++i) must(check.holds(pin_of("{}", std::to_string(i))));
  EXPECT_FALSE(PinCheck(folder.path(), "coder").holds(pin_of("{}")));
  EXPECT_TRUE(must(PinCheck(folder.path(), "coder").holds(pin_of("{}", "7"))));
  EXPECT_TRUE(must(PinCheck(folder.path(), "other").holds(pin_of("{}"))));
}

}  // namespace
}  // namespace egret::proxy::mcp
