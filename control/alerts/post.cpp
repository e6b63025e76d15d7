#include "control/alerts/post.h"

#include "proxy/origin/own_requests.h"

namespace egret::control {
namespace {

constexpr std::size_t max_queued_letters = 64;
constexpr std::chrono::seconds delivery_time{10};
constexpr auto retry_pauses = std::to_array({std::chrono::seconds(1), std::chrono::seconds(5)});
constexpr std::chrono::milliseconds prompt_delay{500};

}  // namespace

vault::WebRequest Post::request_to(const Outlet& outlet, std::string method, vault::Url url) {
  vault::WebRequest request{std::move(method), std::move(url)};
  if (outlet.token) {
    Secret value("Bearer ");
    value.append(outlet.token->reveal());
    request.headers.push_back({"Authorization", std::move(value)});
  }
  return request;
}

void Post::send(std::shared_ptr<const Outlets> outlets, const Outlet& outlet, std::string json,
                std::string_view prompt) {
  Queue& queue = queues_[outlet.url.text() + outlet.topic];
  queue.server = outlet.url.destination.authority();  // The rest of a URL may be a secret.
  if (queue.letters.size() == max_queued_letters) return fail(queue, "too many are waiting");
  queue.letters.push_back({std::move(outlets), &outlet, std::move(json), std::string(prompt),
                           prompt.empty() ? net::Time() : net::Clock::now() + prompt_delay});
  if (queue.letters.size() == 1) carriers_.spawn(empty(queue));
}

// The first of a queue is in its carrier's hands.
void Post::withdraw(std::string_view prompt) {
  for (auto& entry : queues_) {
    auto& letters = entry.second.letters;
    for (Letter& letter : letters)
      letter.is_withdrawn = letter.is_withdrawn || letter.prompt == prompt;
    letters.remove_if([&letters](const Letter& letter) {
      return letter.is_withdrawn && &letter != &letters.front();
    });
  }
}

// Even a refusal is tried again: ntfy can answer 403 to one of two requests that come together.
net::Task<> Post::empty(Queue& queue) {
  for (; !queue.letters.empty(); queue.letters.pop_front()) {
    Status sent = co_await try_once(queue.letters.front());
    for (const auto pause : retry_pauses) {
      if (sent) break;
      co_await net::sleep_for(pause);
      sent = co_await try_once(queue.letters.front());
    }
    if (sent) queue.has_failed = false;
    if (!sent) fail(queue, sent.error().message);
  }
}

net::Task<Status> Post::try_once(const Letter& letter) {
  if (const net::Time now = net::Clock::now(); now < letter.due)
    co_await net::sleep_for(letter.due - now);
  if (letter.is_withdrawn) co_return Status();
  vault::WebRequest request = request_to(*letter.outlet, "POST", letter.outlet->url);
  request.add("Content-Type", "application/json");
  request.body = Secret(letter.json);
  auto fetching = proxy::fetch_own(request, letter.outlets->upstream, letter.outlets->roots);
  const auto response = co_await net::within(delivery_time, std::move(fetching));
  if (!response) co_return error("it did not answer within {}s", delivery_time.count());
  if (!*response) co_return Error{response->error().message};
  const int status = (*response)->status;
  if (status < 300) co_return Status();
  co_return error("it answered with status {}", status);
}

net::Task<> Post::until_all_is_sent() {
  while (carriers_.size() > 0) co_await carriers_.one_ends();
}

void Post::give_up() {
  carriers_.cancel();
  for (auto& entry : queues_) {
    if (std::ranges::count(entry.second.letters, false, &Letter::is_withdrawn) > 0)
      fail(entry.second, "it did not take it before the run ended");
  }
}

void Post::fail(Queue& queue, std::string_view cause) {
  if (std::exchange(queue.has_failed, true)) return;
  complain_(fmt::format("a notification to {} was not sent: {}", queue.server, cause));
}

}  // namespace egret::control
