// The input is `q` and a DNS message, or `h` and the text of a host, an authority or a range.
#include "base/destination.h"
#include "proxy/server/dns_message.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

// The labels of the one question in a standard query. `bytes` is left at the question's type.
std::optional<Pieces> modelled_labels(std::string_view& bytes) {
  take(bytes, 2);
  if (take_number(bytes, 2) >> 11 != 0 || take_number(bytes, 2) != 1) return std::nullopt;
  take(bytes, 6);
  Pieces labels;
  std::size_t total = 1;
  while (const std::size_t size = take_number(bytes)) {
    total += 1 + size;
    if (size > 63 || total > 255) return std::nullopt;
    labels.push_back(take(bytes, size));
  }
  return bytes.size() < 4 ? std::nullopt : std::optional(labels);
}

void check_dns_reply(std::string_view reply, std::string_view asked, std::size_t code,
                     std::string_view answer) {
  require(!proxy::DnsQuestion::parse(reply), "a reply is never taken for a question");
  require_same(take(reply, 2), asked.substr(0, 2), "a reply has its question's id");
  require((take_number(reply, 2) & 0xFA0F) == (0x8000 | code), "a reply has its code");
  require_same(take(reply, 8),
               big_endian(1, 2) + big_endian(answer.empty() ? 0 : 1, 2) + big_endian(0, 4),
               "a reply counts what it holds");
  require_same(reply, std::string(asked.substr(12)).append(answer),
               "a reply holds the question and its answer");
}

bool check_dns_question(std::string_view message) {
  std::string_view rest = message;
  const auto labels = modelled_labels(rest);
  const auto question = proxy::DnsQuestion::parse(message);
  require(question.has_value() == labels.has_value(), "the model takes the same messages");
  if (!question) return false;
  require(question->type == take_number(rest, 2), "the model reads the same type");
  require(!question->type_name().empty(), "each type has a name");
  if (Host::parse(question->name) && !contains(question->name, ":")) {
    require(split(question->name, '.') == *labels, "a host has the labels that were asked for");
  }
  const std::string_view asked = message.substr(0, message.size() - rest.size() + 2);
  check_dns_reply(question->no_such_name(), asked, 3, "");
  check_dns_reply(question->answer(std::nullopt), asked, 0, "");
  check_dns_reply(question->answer(IpAddress::v4(0xC6130001)), asked, 0,
                  big_endian(0xC00C00010001, 6) + big_endian(60, 4) + big_endian(0x4C6130001, 6));
  return true;
}

void check_host(const Host& host) {
  for (const std::string& text : {host.text(), host.in_url()}) {
    const auto again = Host::parse(text);
    require(again && *again == host && again->address() == host.address(),
            "a host's text is that host", text);
  }
  require(host.text().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.:") ==
              std::string::npos,
          "a host is plain text", host.text());
  require(host.address() == IpAddress::parse(host.text()), "an address never passes for a name");
}

bool check_place(std::string_view text) {
  if (const auto host = Host::parse_typed(text)) check_host(*host);
  if (const auto range = Cidr::parse(text)) {
    const auto again = Cidr::parse(range->text());
    require(again && again->text() == range->text(), "a range's text is that range", text);
    const auto first = IpAddress::parse(text.substr(0, text.find('/')));
    require(!first || again->contains(*first) == range->contains(*first),
            "a range's text holds what it does", text);
  }
  const auto place = Destination::parse(Scheme::https, text);
  if (!place) return false;
  check_host(place->host);
  const auto again = Destination::parse(Scheme::https, place->authority());
  require(again && *again == *place, "a destination's text is that destination", text);
  return true;
}

}  // namespace

bool dns(std::string_view bytes) {
  const bool is_place = take(bytes, 1) == "h";
  return is_place ? check_place(bytes) : check_dns_question(bytes);
}

}  // namespace egret::fuzz
