#include <gmock/gmock.h>

#include "base/crypto.h"
#include "proxy/aws/chunk_signer.h"
#include "proxy/aws/signature.h"
#include "tests/support/results.h"

namespace egret::proxy::aws {
namespace {

using test::must;

constexpr std::string_view empty_hash =
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

// The keys, request and signature are those of the example in Amazon S3's API reference.
TEST(AwsSignature, AgreesWithAmazonsExample) {
  http::RequestHead head{"GET", "/test.txt"};
  head.headers.add("Host", "examplebucket.s3.amazonaws.com");
  head.headers.add("Range", "bytes=0-9");
  head.headers.add("x-amz-content-sha256", empty_hash);
  head.headers.add("x-amz-date", "20130524T000000Z");
  head.headers.add("Authorization",
                   "AWS4-HMAC-SHA256 Credential=EXAMPLE/20130524/us-east-1/s3/aws4_request,"
                   "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date,"
                   "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  const vault::Moment then{std::chrono::sys_days(std::chrono::year(2013) / 5 / 24)};
  const auto is_right = [&](vault::Moment now) {
    return check(head, must(signature_in(head)).value(), std::string(empty_hash),
                 "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", now)
        .ok();
  };
  EXPECT_TRUE(is_right(then));
  EXPECT_FALSE(is_right(then + std::chrono::minutes(16)));
  head.target += "?acl";
  EXPECT_FALSE(is_right(then));
}

ChunkSigner::Chain chain_of(std::string_view secret) {
  return {Signer({.region = "r", .service = "s3", .time = "20260101T000000Z"}, secret),
          std::string(64, '0')};
}

std::string chunks_signed_by(std::string_view secret) {
  ChunkSigner::Chain chain = chain_of(secret);
  std::string body;
  for (const std::string_view data : {"first\r\n", "and second", ""}) {
    chain.last = chain.signer.sign(
        "-PAYLOAD", fmt::format("{}\n{}\n{}", chain.last, empty_hash, sha256(data).hex()));
    body += fmt::format("{:x};chunk-signature={}\r\n{}\r\n", data.size(), chain.last, data);
  }
  return body;
}

TEST(ChunkSigner, SignsAgainWhereverTheBodyIsSplitAndRefusesOneThatIsCutShort) {
  const std::string body = chunks_signed_by("phantom");
  for (std::size_t cut = 0; cut <= body.size(); ++cut) {
    ChunkSigner signer(chain_of("phantom"), chain_of("real"));
    std::string out(must(signer.pass(body.substr(0, cut), false)));
    out += must(signer.pass(body.substr(cut), true));
    ASSERT_EQ(out, chunks_signed_by("real")) << cut;

    const bool has_last_line = cut >= body.size() - 2;
    EXPECT_EQ(
        ChunkSigner(chain_of("phantom"), chain_of("real")).pass(body.substr(0, cut), true).ok(),
        has_last_line);
  }
  EXPECT_FALSE(ChunkSigner(chain_of("another"), chain_of("real")).pass(body, true));
}

}  // namespace
}  // namespace egret::proxy::aws
