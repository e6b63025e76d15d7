// Both ends of many event streams, for which Python is too slow. Each event holds the time at which
// it was sent.
//
//   bench-events origin PORT STREAMS SECONDS CERTIFICATE KEY_FILE REAL_KEY
//   bench-events client PORT STREAMS HOST ADDRESS KEY    Prints the count and p99 delay, in µs.

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;
using Context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;
using Address = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

constexpr int events_per_second = 20;
constexpr std::string_view time_label = R"(,"sent":)";

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

Address address_of(const std::string& host, const std::string& port) {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  require(::getaddrinfo(host.c_str(), port.c_str(), &wanted, &found) == 0, "no such address");
  return {found, ::freeaddrinfo};
}

class Connection {
 public:
  Connection(const Context& context, int socket) : ssl_(SSL_new(context.get()), SSL_free) {
    const int on = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    BIO* bio = BIO_new_socket(socket, BIO_CLOSE);
    SSL_set_bio(ssl(), bio, bio);
  }

  SSL* ssl() const { return ssl_.get(); }

  void write(std::string_view text) const {
    require(SSL_write(ssl(), text.data(), static_cast<int>(text.size())) > 0, "cannot write");
  }

  void read_record() {
    std::array<char, 16384> record;
    const int size = SSL_read(ssl(), record.data(), record.size());
    require(size > 0, "a stream broke off");
    unread.append(record.data(), static_cast<std::size_t>(size));
  }

  void read_head() {
    while (unread.find("\r\n\r\n") == std::string::npos) read_record();
  }

  std::string unread;

 private:
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
};

// The streams take turns, so that events leave at an even pace.
void send_events(std::span<const Connection> streams, std::size_t seconds) {
  const std::size_t per_second = streams.size() * events_per_second;
  const auto start = Clock::now() + std::chrono::milliseconds(100);
  for (std::size_t i = 0; i < seconds * per_second; ++i) {
    std::this_thread::sleep_until(start + std::chrono::microseconds(i * 1'000'000 / per_second));
    std::string event =
        "event: delta\n"
        R"(data: {"text":"a few more words of the answer")";
    event.append(time_label).append(std::to_string(Clock::now().time_since_epoch().count()));
    event.resize(126, ' ');
    streams[i % streams.size()].write("81\r\n" + event + "}\n\n\r\n");
  }
  // Closing is work too, and must not delay the last events.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  for (const Connection& stream : streams) stream.write("0\r\n\r\n");
}

[[noreturn]] void run_origin(const Words& words) {
  const Context context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_use_certificate_chain_file(context.get(), words.at(4).c_str());
  SSL_CTX_use_PrivateKey_file(context.get(), words.at(5).c_str(), SSL_FILETYPE_PEM);
  const Address place = address_of("127.0.0.1", words.at(1));
  const int listener = ::socket(AF_INET, SOCK_STREAM, 0);
  require(::bind(listener, place->ai_addr, place->ai_addrlen) == 0 && ::listen(listener, 64) == 0,
          "cannot listen");
  for (std::vector<Connection> streams;; streams.clear()) {
    while (streams.size() < std::stoul(words.at(2))) {
      Connection stream(context, ::accept(listener, nullptr, nullptr));
      if (SSL_accept(stream.ssl()) != 1) continue;  // It only asked whether the port is open.
      stream.read_head();
      require(stream.unread.find(words.at(6)) != std::string::npos, "a request has the wrong key");
      stream.write(
          "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n"
          "Connection: close\r\n\r\n");
      streams.push_back(std::move(stream));
    }
    send_events(streams, std::stoul(words.at(3)));
  }
}

// Returns whether the stream goes on.
bool note_events(Connection& stream, std::vector<Clock::duration>& delays) {
  stream.read_record();
  const auto now = Clock::now().time_since_epoch();
  std::string& text = stream.unread;
  for (std::size_t end = 0; (end = text.find("}\n\n")) != std::string::npos;
       text.erase(0, end + 3)) {
    const std::string sent = text.substr(text.find(time_label) + time_label.size());
    delays.push_back(now - Clock::duration(std::stoll(sent)));
  }
  return !text.ends_with("0\r\n\r\n");
}

void run_client(Words words) {
  const Context context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const Address place = address_of(words.at(4), words.at(1));
  const int poller = ::epoll_create1(0);
  std::vector<Connection> streams;
  while (streams.size() < std::stoul(words.at(2))) {
    const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
    epoll_event wanted{.events = EPOLLIN, .data = {.u64 = streams.size()}};
    Connection& stream = streams.emplace_back(context, socket);
    SSL_ctrl(stream.ssl(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
             words.at(3).data());
    require(
        ::connect(socket, place->ai_addr, place->ai_addrlen) == 0 && SSL_connect(stream.ssl()) == 1,
        "cannot connect");
    stream.write("GET /v1/events HTTP/1.1\r\nHost: " + words.at(3) + "\r\nAuthorization: Bearer " +
                 words.at(5) + "\r\n\r\n");
    stream.read_head();
    require(stream.unread.starts_with("HTTP/1.1 200"), "a request was refused");
    ::epoll_ctl(poller, EPOLL_CTL_ADD, socket, &wanted);
  }

  std::vector<Clock::duration> delays;
  for (std::size_t open = streams.size(); open > 0;) {
    epoll_event ready{};
    require(::epoll_wait(poller, &ready, 1, 30'000) == 1, "the events have stopped");
    Connection& stream = streams.at(ready.data.u64);
    if (note_events(stream, delays)) continue;
    ::epoll_ctl(poller, EPOLL_CTL_DEL, SSL_get_fd(stream.ssl()), nullptr);
    --open;
  }
  std::ranges::sort(delays);
  const auto p99 = delays.at(delays.size() * 99 / 100);
  std::cout << delays.size() << ' ' << p99 / std::chrono::microseconds(1) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const Words words(argv + 1, argv + argc);
  if (words.at(0) == "origin") run_origin(words);
  run_client(words);
} catch (const std::exception& failure) {
  std::cerr << "bench-events: " << failure.what() << '\n';
  return 1;
}
