#include "policy/deep/graphql.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace egret::policy {
namespace {

using testing::HasSubstr;

constexpr std::string_view json_type = "application/json";
constexpr std::string_view form_type = "application/x-www-form-urlencoded";

// The acts, or the error.
std::string graphql_in(std::string_view method, std::string_view parameters, std::string_view body,
                       std::string_view type) {
  http::Headers headers;
  if (!type.empty()) headers.add("Content-Type", type);
  const Destination nowhere;
  const Message message{{method, nowhere, "/graphql"}, parameters, headers, body};
  Contents contents(message);
  const auto acts = graphql_acts(contents);
  if (!acts) return acts.error().message;
  std::string text;
  for (const Act& act : *acts) text += (text.empty() ? "" : " ") + act.text();
  return text;
}

std::string got(std::string_view parameters) { return graphql_in("GET", parameters, "", ""); }

std::string posted(std::string_view body, std::string_view type = json_type,
                   std::string_view parameters = "") {
  return graphql_in("POST", parameters, body, type);
}

TEST(Graphql, ADocumentIsFoundWhereverItIs) {
  EXPECT_EQ(got(""), "");
  EXPECT_EQ(got("api_key=1&%71uery=mutation+%7Ba%7D&variables={}&extensions="), "mutation:a");
  EXPECT_EQ(posted(R"({"query":"{\u0061}","variables":{"query":"{b}"},"extensions":{"x":1}})"),
            "query:a");
  EXPECT_EQ(posted(R"([{"query":"{a}"},{"query":"mutation{b}","extensions":null}])"),
            "query:a mutation:b");
  EXPECT_EQ(posted("{a}", "Application/GraphQL; charset=utf-8"), "query:a");
  EXPECT_EQ(posted("variables=%7B%7D&query=%7Ba%7D", form_type), "query:a");
  EXPECT_EQ(posted(R"({"query":"{b}"})", json_type, "query={a}"), "query:a query:b");
  EXPECT_EQ(posted(R"({"variables":{}})", json_type, "query={a}"), "query:a");
  EXPECT_EQ(posted("", "", "query={a}"), "query:a");
}

TEST(Graphql, OperationNameHidesNoOperation) {
  EXPECT_EQ(posted(R"({"query":"query A{a} mutation B{b}","operationName":"A"})", json_type,
                   "operationName=B"),
            "query:a mutation:b");
}

TEST(Graphql, JsonUnderAnotherTypeIsTakenUnlessItIsAlsoAForm) {
  for (const std::string_view type : {form_type, std::string_view("text/plain"), {}}) {
    EXPECT_EQ(posted(R"( {"query":"query($a:T=1){a}"})", type), "query:a");
    for (const char* body : {R"({"query":"{a}#&query={b}&"})", R"({"query":"{a}#;query={b}"})"})
      EXPECT_THAT(posted(body, type), HasSubstr("not JSON"));
  }
  EXPECT_THAT(posted("query={a}", ""), HasSubstr("not JSON"));
  EXPECT_THAT(posted(R"(/*&query={a}&*/{"query":"{b}"})", form_type), HasSubstr("a key other"));
}

TEST(Graphql, PersistedQueriesAreRefused) {
  for (const std::string& reading : {
           posted(R"({"extensions":{"persistedQuery":{"sha256Hash":"0"}}})"),
           posted(R"({"query":"{a}","extensions":{"PersistedQuery":{}}})"),
           posted(R"({"query":"{a}","documentId":"0"})"),
           posted(R"([{"query":"{a}"},{"id":"0"}])"),
           posted(R"({"operationName":"B"})", json_type, "query={a}"),
           posted("query={a}&doc_id=0", form_type),
           got("query={a}&operationId=0"),
           got(R"(query={a}&extensions={"persistedQuery":{}})"),
           got("query={a}&extensions[persistedQuery][sha256Hash]=0"),
       }) {
    EXPECT_THAT(reading, HasSubstr("a persisted query"));
  }
}

TEST(Graphql, AnAmbiguousUrlIsRefused) {
  for (const char* other : {"Query", "query[]", "+query", "query%00x", "_json[][query]",
                            "%2571uery", "Extensions", "operations"}) {
    EXPECT_THAT(got(fmt::format("query={{a}}&{}=b", other)), HasSubstr("might take")) << other;
  }
  for (const char* text : {"query={a}&x=1;query={b}", "query={a}#", "query={a}%zz", "query={a}%2"})
    EXPECT_THAT(got(text), HasSubstr("not percent-encoded")) << text;
  EXPECT_THAT(got("query={a}&query={b}"), HasSubstr("`query` twice"));
  EXPECT_THAT(got("operationName=A"), HasSubstr("no `query`"));
  EXPECT_THAT(got("query="), HasSubstr("no operation"));
}

TEST(Graphql, AnAmbiguousBodyIsRefused) {
  for (const auto& [body, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"query":"{a}","QUERY":"{b}"})", "a key other than"},
           {R"({"query":"{a}","_json":[{"query":"{b}"}]})", "a key other than"},
           {R"({"query":"{a}","query":"{b}"})", "duplicate keys"},
           {R"({"query":"{a}","extensions":"{}"})", "not a JSON object"},
           {R"({"query":"{a(s:\"\ud800\")}"})", "broken Unicode"},
           {R"({"query":["{a}"]})", "not a string"},
           {R"([[{"query":"{a}"}]])", "not an object"},
           {R"({"query":"{a}"}{"query":"{b}"})", "malformed"},
           {"[]", "empty"},
           {"{}", "no `query`"},
       }) {
    EXPECT_THAT(posted(body), HasSubstr(cause)) << body;
  }
  EXPECT_THAT(graphql_in("GET", "", R"({"query":"{a}"})", json_type), HasSubstr("GET with a body"));
  EXPECT_THAT(posted("--b--", "multipart/form-data; boundary=b"), HasSubstr("multipart"));
  EXPECT_THAT(posted("{a}", "application/graphql; charset=utf-16"), HasSubstr("not UTF-8"));
  EXPECT_THAT(posted("{a}", "application/graphql; x=x-www-form-urlencoded"), HasSubstr("not JSON"));
  EXPECT_THAT(posted("variables={}", form_type, "query={a}"), HasSubstr("no `query`"));
}

}  // namespace
}  // namespace egret::policy
