// The input is `r`, the manner of cutting, and raw bytes. Or it is `h`, the manner, the size of a
// record, and a hello's extensions, each ended by `|`: a byte of its type and then its data. Those
// of the types `N` and `n` are a server's name, with the lengths that it needs or with none.
#include "tls-mitm/client_hello.h"

#include "tests/fuzz/streams.h"
#include "tests/fuzz/targets.h"

namespace egret::fuzz {
namespace {

std::string with_size(std::string_view bytes, std::size_t width) {
  return big_endian(bytes.size(), width).append(bytes);
}

std::string_view take_sized(std::string_view& bytes, std::size_t width) {
  const std::size_t size = take_number(bytes, width);
  return take(bytes, size);
}

std::string hello_records(std::string_view script) {
  const std::size_t record_size = 1 + take_number(script);
  std::string extensions;
  while (!script.empty()) {
    std::string_view data = take_until(script, '|');
    const std::size_t type = take_number(data);
    extensions += big_endian(type == 'N' || type == 'n' ? 0 : type, 2);
    extensions += with_size(type == 'N' ? with_size('\0' + with_size(data, 2), 2) : data, 2);
  }
  const std::string ciphers = with_size("\x13\x01\xC0\x2B\xC0\x2F", 2);
  const std::string hello = '\1' + with_size("\3\3" + std::string(32, 'r') + '\0' + ciphers +
                                                 big_endian(0x100, 2) + with_size(extensions, 2),
                                             3);
  std::string records;
  for (std::string_view rest = hello; !rest.empty();) {
    records += "\x16\3\1" + with_size(take(rest, record_size), 2);
  }
  return records;
}

// Every name that a server might find in the hello.
std::vector<std::string> modelled_names(std::string_view bytes) {
  std::string handshake;
  while (!bytes.empty()) {
    const bool is_handshake = take(bytes, 3).starts_with('\x16');
    const std::string_view record = take_sized(bytes, 2);
    if (is_handshake) handshake += record;
  }
  std::string_view rest = handshake;
  if (take_number(rest) != 1) return {};
  std::string_view hello = take_sized(rest, 3);
  take(hello, 2 + 32);
  for (const std::size_t width : {1U, 2U, 1U}) take_sized(hello, width);

  std::vector<std::string> names;
  for (std::string_view extensions = take_sized(hello, 2); !extensions.empty();) {
    const std::size_t type = take_number(extensions, 2);
    std::string_view data = take_sized(extensions, 2);
    for (std::string_view list = take_sized(data, 2); type == 0 && !list.empty();) {
      take(list, 1);
      const std::string_view name = take_sized(list, 2);
      const auto host = Host::parse(name);
      names.emplace_back(host ? host->text() : name);
    }
  }
  return names;
}

net::Task<> note_server_name(net::Socket& socket, std::string& name) {
  const auto found = co_await tls::peek_server_name(socket);
  name = !found ? "!" : found->value_or(Host()).text();
}

// The name, which is empty if there is none, or `!`.
std::string peeked_name(std::string_view bytes, const Pieces& pieces) {
  std::string name;
  const Conversation after =
      converse(pieces, [&name](net::Socket& socket) { return note_server_name(socket, name); });
  require_same(after.unread, bytes, "every byte is left to be read");
  require(after.written.empty(), "nothing is sent", after.written);
  return name;
}

}  // namespace

bool client_hello(std::string_view bytes) {
  const bool raw = take(bytes, 1) == "r";
  const std::size_t manner = take_number(bytes);
  const std::string wire = raw ? std::string(bytes) : hello_records(bytes).substr(0, 16384);
  const std::string name = peeked_name(wire, {wire});
  require_same(name, peeked_name(wire, cut(wire, manner)), "cutting changes nothing");
  if (name == "!") return false;
  // A hello in SSL 2's form has no extensions.
  const bool is_old = (wire.front() & 0x80) != 0;
  require_same(name, is_old ? "" : fmt::format("{}", fmt::join(modelled_names(wire), " ")),
               "the model finds that name and no other");
  return true;
}

}  // namespace egret::fuzz
