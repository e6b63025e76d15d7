#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

#include <gmock/gmock.h>

#include <random>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "proxy/scrub/coded_scanner.h"
#include "proxy/scrub/event_stream_scrubber.h"
#include "proxy/scrub/grpc_scrubber.h"
#include "proxy/scrub/text_scrubber.h"
#include "proxy/scrub/websocket_scrubber.h"
#include "tests/support/results.h"

namespace egret::proxy {
namespace {

using testing::HasSubstr;
using Encoding = std::function<std::string(const std::string&)>;

constexpr std::string_view letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

std::string escape_each(const std::string& text, const std::string& format) {
  std::string escaped;
  for (const char c : text)
    escaped += fmt::format(fmt::runtime(format), static_cast<unsigned char>(c));
  return escaped;
}

std::string replace_each(const std::string& text, char from, const std::string& to) {
  std::string replaced;
  for (const char c : text) replaced += c == from ? to : std::string(1, c);
  return replaced;
}

std::string compressed(http::Coding coding, const std::string& text) {
  std::string out(2 * text.size() + 1000, 0);
  std::size_t size = out.size();
  if (coding == http::Coding::zstd) {
    size = ZSTD_compress(out.data(), size, text.data(), text.size(), 1);
  } else if (coding == http::Coding::brotli) {
    BrotliEncoderCompress(1, 22, BROTLI_MODE_GENERIC, text.size(), as_unsigned(text.data()), &size,
                          as_unsigned(out.data()));
  } else {
    compress(as_unsigned(out.data()), &size, as_unsigned(text.data()), text.size());
  }
  return out.substr(0, size);
}

std::string websocket_frame(int first_byte, const std::string& payload) {
  return std::string{static_cast<char>(first_byte), static_cast<char>(payload.size())} + payload;
}

std::string grpc_message(char flags, const std::string& payload) {
  return std::string{flags, 0, 0, 0, static_cast<char>(payload.size())} + payload;
}

class Scrub : public testing::Test {
 protected:
  std::string draw(std::size_t size, std::string_view alphabet = letters) {
    std::string text;
    while (text.size() < size) text += alphabet[random_() % alphabet.size()];
    return text;
  }

  // Makes up a credential, which is known from then on.
  void invent(std::size_t size, std::string_view alphabet = letters) {
    value_ = draw(size, alphabet);
    phantom_ = draw(size);
    std::vector<vault::Credential> credentials;
    credentials.push_back({{.name = "KEY"}, Secret(value_), phantom_});
    known_.learn(credentials);
  }

  // What `filter` passes of `text`, when that is cut at `cut`. A refusal adds its message.
  static std::string passed_by(BodyFilter&& filter, std::string_view text, std::size_t cut) {
    std::string out;
    for (const bool last : {false, true}) {
      const auto passed = filter.pass(last ? text.substr(cut) : text.substr(0, cut), last);
      if (!passed) return out + "<" + passed.error().message;
      out += *passed;
    }
    return out;
  }

  TextScrubber text(TextScrubber::Length length = TextScrubber::Length::fixed) {
    return {scrubbing_, length};
  }

  std::mt19937 random_{5};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases every time.
  std::string value_;
  std::string phantom_;
  KnownValues known_;
  int matches_ = 0;
  Scrubbing scrubbing_{KnownValues::View(known_), [this] { ++matches_; }};
};

TEST_F(Scrub, EachEncodingCutAtEveryByteBecomesThePhantoms) {
  const auto base64 = [](const std::string& plain) { return to_base64(plain); };
  const std::vector<Encoding> encodings{
      [](const std::string& plain) { return plain; },
      [](const std::string& plain) { return to_hex(plain); },
      [](const std::string& plain) { return to_upper(to_hex(plain)); },
      [](const std::string& plain) { return escape_each(plain, "%{:02X}"); },
      [](const std::string& plain) { return escape_each(plain, "\\u{:04X}"); },
      base64,
      [&](const std::string& plain) { return escape_each(base64(plain), "%{:02X}"); }};
  for (std::size_t size = 16; size < 19; ++size) {
    invent(size);
    for (std::size_t lead = 0; lead < 3; ++lead) {
      const std::string before = draw(lead);
      const std::string after = draw(2 - lead);
      for (const Encoding& encode : encodings) {
        const auto body_with = [&](const std::string& key) {
          return fmt::format("\"{}\"", encode(fmt::format("{}{}{}", before, key, after)));
        };
        const std::string body = body_with(value_);
        for (std::size_t cut = 0; cut <= body.size(); ++cut) {
          ASSERT_EQ(passed_by(text(), body, cut), body_with(phantom_)) << body << " at " << cut;
        }
      }
    }
  }
}

TEST_F(Scrub, AValueWithPunctuationIsFoundUnderEachEscaping) {
  const std::vector<Encoding> encodings{
      [](const std::string& plain) { return percent_encode(plain); },
      [](const std::string& plain) {
        return replace_each(replace_each(replace_each(plain, '\\', "\\\\"), '"', "\\\""), '/',
                            "\\/");
      },
      [](const std::string& plain) {
        return replace_each(replace_each(to_base64(plain), '+', "-"), '/', "_");
      }};
  for (int round = 0; round < 20; ++round) {
    invent(24, "ab41/+\"\\% ?>~");
    for (const Encoding& encode : encodings) {
      const std::string body = encode(value_);
      for (std::size_t cut = 0; cut <= body.size(); ++cut) {
        const std::string out =
            percent_decode(passed_by(text(TextScrubber::Length::free), body, cut));
        ASSERT_THAT(out, testing::AnyOf(phantom_, encode(phantom_))) << body << " at " << cut;
        ASSERT_EQ(passed_by(text(), body, cut).size(), body.size());
      }
    }
  }
}

TEST_F(Scrub, WhatTheGatewaySentIsFoundUnderAnOriginsEncoding) {
  invent(40, "abcdef0123456789/+");
  const std::string in_url = percent_encode(value_);
  const std::string in_login = to_base64("me:" + value_);
  const auto scrubbed = [this](const std::string& said) {
    return std::string(text().scrub(said, true));
  };
  EXPECT_EQ(percent_decode(percent_decode(scrubbed(percent_encode(in_url)))), phantom_);
  EXPECT_EQ(percent_decode(from_base64(scrubbed(to_base64(in_url))).value()), phantom_);
  EXPECT_THAT(from_base64(from_hex(scrubbed(to_hex(in_login))).value()).value(),
              HasSubstr("me:" + phantom_.substr(0, 39)));
}

TEST_F(Scrub, TheStartOfAnEscapeBeforeAValueDoesNotHideIt) {
  invent(40, "abcdef0123456789//");
  for (const std::string before : {"%", "%4", "\\u00"}) {
    for (const std::string slash : {"\\/", "%2F"}) {
      const std::string said = replace_each(value_, '/', slash);
      EXPECT_THAT(passed_by(text(), before + said, 0),
                  testing::Not(HasSubstr(said.substr(said.size() - 12))));
    }
  }
}

TEST_F(Scrub, AnAwsEventIsPassedAsSoonAsItEnds) {
  invent(20);
  const auto event = [](const std::string& payload) {
    return std::string{0, 0, 0, static_cast<char>(payload.size() + 8)} + payload + "ABCD";
  };
  for (std::size_t cut = 0; cut <= event(value_).size(); ++cut) {
    EventStreamScrubber scrubber(scrubbing_);
    std::string passed(test::must(scrubber.pass(event(value_).substr(0, cut), false)));
    passed += test::must(scrubber.pass(event(value_).substr(cut) + event("and a second"), false));
    ASSERT_EQ(passed, event(phantom_) + event("and a second"));
  }
}

TEST_F(Scrub, AValueInACodingsOwnFieldsStopsTheBody) {
  invent(20);
  const std::string skippable = std::string("\x50\x2A\x4D\x18\x14\0\0\0", 8) + value_;
  EXPECT_THAT(passed_by(CodedScanner(scrubbing_, http::Coding::zstd), skippable, 0),
              testing::StartsWith("<"));
}

TEST_F(Scrub, AValueIsFoundAnywhereInALongWordThatComesByteByByte) {
  invent(16);
  const std::string before = draw(300);
  const std::string after = draw(300);
  const std::string body = before + value_ + value_ + after;
  TextScrubber scrubber = text();
  std::string out;
  for (const char& c : body) out += scrubber.scrub({&c, 1}, &c == &body.back());
  EXPECT_EQ(out, before + phantom_ + phantom_ + after);
}

TEST_F(Scrub, TextWithNoValuePassesByteForByte) {
  invent(40);
  for (int round = 0; round < 300; ++round) {
    const std::string body =
        draw(100, "%\\u0041/\" \n\xff") + value_.substr(1) + " " + value_.substr(0, 39) + "!";
    ASSERT_EQ(passed_by(text(), body, random_() % body.size()), body);
  }
  EXPECT_EQ(matches_, 0);
}

TEST_F(Scrub, WhatIsHeldBackDoesNotDependOnAGuessAndAnEventIsNotHeld) {
  invent(40);
  for (const std::string& guess : {value_.substr(0, 20), draw(20)}) {
    EXPECT_EQ(text().scrub("data: " + guess, false), "data: ");
    EXPECT_EQ(text().scrub("data: " + guess + "\n\n", false), "data: " + guess + "\n\n");
  }
}

TEST_F(Scrub, AShortValueIsNotSearchedFor) {
  invent(15);
  EXPECT_EQ(passed_by(text(), value_ + " and more", 0), value_ + " and more");
}

TEST_F(Scrub, AStreamLearnsOfANewValueAndRemembersTheOld) {
  invent(20);
  const std::string old_value = value_;
  const std::string old_phantom = phantom_;
  TextScrubber scrubber = text();
  EXPECT_EQ(scrubber.scrub("begun\n", false), "begun\n");
  invent(20);
  EXPECT_EQ(scrubber.scrub(old_value + value_, true), old_phantom + phantom_);
}

TEST_F(Scrub, ACompressedStreamCutAtEveryBytePassesWholeOrShowsNothingOfTheValue) {
  invent(32);
  const std::string filler = draw(60, "abc \n");
  for (const auto coding : {http::Coding::deflate, http::Coding::brotli, http::Coding::zstd}) {
    const std::string clean = compressed(coding, filler + " " + phantom_ + " end");
    for (std::size_t cut = 0; cut <= clean.size(); ++cut) {
      ASSERT_EQ(passed_by(CodedScanner(scrubbing_, coding), clean, cut), clean) << cut;
    }
    const std::string dirty = compressed(coding, filler + " " + value_ + " end");
    for (std::size_t cut = 0; cut <= dirty.size(); ++cut) {
      const std::string out = passed_by(CodedScanner(scrubbing_, coding), dirty, cut);
      ASSERT_THAT(out, HasSubstr("holds a real credential"));
      std::string seen;
      test::must(http::Decoder::of(coding)->decode(out.substr(0, out.rfind('<')),
                                                   [&seen](std::string_view piece) {
                                                     seen += piece;
                                                     return Status();
                                                   }));
      ASSERT_LE(seen.size(), filler.size() + 1) << cut;
      ASSERT_FALSE(contains(out, value_.substr(0, 4))) << cut;
    }
  }
}

TEST_F(Scrub, ABodyThatIsNotWhatItSaysIsStopped) {
  invent(32);
  for (const auto coding : {http::Coding::gzip, http::Coding::zstd}) {
    EXPECT_THAT(passed_by(CodedScanner(scrubbing_, coding), "\x1F" + value_, 0),
                testing::StartsWith("<its compressed body was stopped"));
  }
}

TEST_F(Scrub, WebSocketFramesKeepTheirShapeWhereverTheValueIsSplit) {
  invent(20);
  for (std::size_t split = 0; split <= value_.size(); ++split) {
    const auto frames_with = [split](const std::string& key) {
      return websocket_frame(0x01, "a " + key.substr(0, split)) + websocket_frame(0x89, key) +
             websocket_frame(0x00, "") + websocket_frame(0x80, key.substr(split)) +
             websocket_frame(0x82, "next");
    };
    const std::string frames = frames_with(value_);
    for (std::size_t cut = 0; cut <= frames.size(); ++cut) {
      ASSERT_EQ(passed_by(WebSocketScrubber(scrubbing_), frames, cut), frames_with(phantom_));
    }
  }
}

TEST_F(Scrub, AGrpcMessageIsPassedAsSoonAsItEnds) {
  invent(20);
  const std::string packed = grpc_message(1, compressed(http::Coding::deflate, "clean"));
  const auto messages_with = [&](const std::string& key) {
    return grpc_message(0, key) + grpc_message(0, "") + packed + grpc_message(0, "word");
  };
  const std::string body = messages_with(value_);
  for (std::size_t cut = 0; cut <= body.size(); ++cut) {
    ASSERT_EQ(passed_by(GrpcScrubber(scrubbing_, http::Coding::deflate), body, cut),
              messages_with(phantom_));
  }
  GrpcScrubber live(scrubbing_, http::Coding::deflate);
  EXPECT_EQ(test::must(live.pass(body, false)), messages_with(phantom_));
  EXPECT_THAT(
      test::error_of(live.pass(grpc_message(1, compressed(http::Coding::deflate, value_)), false)),
      HasSubstr("real credential"));
  EXPECT_THAT(passed_by(GrpcScrubber(scrubbing_, {}), packed, 0), HasSubstr("cannot be searched"));
}

}  // namespace
}  // namespace egret::proxy
