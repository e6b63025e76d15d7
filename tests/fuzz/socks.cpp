// The input is `o` for a listener that is open to all or `l` for one that wants a login, the manner
// of cutting, and a client's bytes. Or it is `p` and the value of Proxy-Authorization.
#include "base/encoding.h"
#include "proxy/codec/socks5.h"
#include "tests/fuzz/streams.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

namespace socks5 = proxy::socks5;

net::Task<> open_socks(net::Socket& socket, bool wants_login, std::string& story) {
  const socks5::LoginCheck accept = [&](const std::optional<proxy::Login>& login) {
    if (login) story = login->user + "@";
    return login ? login->password == "right" : !wants_login;
  };
  const Status greeted = co_await socks5::greet(socket, accept);
  if (!greeted) co_return;
  const auto place = co_await socks5::read_request(socket);
  if (place) story += fmt::format("{} {}>", place->host.text(), place->port);
}

// `[USER@]HOST PORT>` and the bytes that are left for the tunnel. Nothing if it is refused.
std::optional<std::string> socks_opening(const Pieces& pieces, bool wants_login,
                                         std::string& answers) {
  std::string story;
  const Conversation after =
      converse(pieces, [&](net::Socket& socket) { return open_socks(socket, wants_login, story); });
  answers = after.written;
  return story.ends_with('>') ? std::optional(story + after.unread) : std::nullopt;
}

// The same, from RFC 1928 and RFC 1929. The listener has looked at the first byte.
std::optional<std::string> modelled_opening(std::string_view bytes, bool wants_login) {
  const auto counted_bytes = [&bytes] {
    const std::size_t size = take_number(bytes);
    return take(bytes, size);
  };
  take(bytes, 1);
  const std::string_view methods = counted_bytes();
  std::string story;
  if (wants_login || !contains(methods, {"\0", 1})) {
    take(bytes, 1);
    story = std::string(counted_bytes()) + "@";
    if (!contains(methods, "\2") || counted_bytes() != "right") return std::nullopt;
  }
  if (!take(bytes, 3).starts_with("\5\1")) return std::nullopt;
  const std::size_t type = take_number(bytes);
  const std::string_view address = type == 3 ? counted_bytes() : take(bytes, type == 1 ? 4 : 16);
  if (bytes.size() < 2 || (type != 1 && type != 3 && type != 4)) return std::nullopt;
  const std::vector<std::uint8_t> octets(address.begin(), address.end());
  const auto host = type == 3 ? Host::parse(address) : Host(IpAddress::from_bytes(octets));
  if (!host) return std::nullopt;
  const std::size_t port = take_number(bytes, 2);
  return fmt::format("{}{} {}>{}", story, host->text(), port, bytes);
}

bool check_proxy_login(std::string_view text) {
  const proxy::Login sent = proxy::Login::from_header("Basic " + to_base64(text));
  require_same(sent.user + ":" + sent.password, contains(text, ":") ? text : ":",
               "a login is read as it was written");
  const proxy::Login login = proxy::Login::from_header(text);
  require(!contains(login.password, ":"), "a password holds no colon");
  return !login.user.empty();
}

}  // namespace

bool socks(std::string_view bytes) {
  const std::string_view kind = take(bytes, 1);
  if (kind == "p") return check_proxy_login(bytes);
  const std::size_t manner = take_number(bytes);
  const bool wants_login = kind == "l";
  std::string answers;
  std::string answers_to_pieces;
  const auto opening = socks_opening({bytes}, wants_login, answers);
  require(opening == socks_opening(cut(bytes, manner), wants_login, answers_to_pieces),
          "cutting changes nothing");
  require_same(answers, answers_to_pieces, "cutting changes no answer");
  require_same(opening.value_or("!"), modelled_opening(bytes, wants_login).value_or("!"),
               "the model reads the same");
  return opening.has_value();
}

}  // namespace egret::fuzz
