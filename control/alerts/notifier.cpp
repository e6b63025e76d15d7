#include "control/alerts/notifier.h"

#include "audit/timestamp.h"
#include "base/text.h"
#include "control/channel.h"
#include "net/loop_thread.h"

namespace egret::control {
namespace {

using proxy::News;

constexpr std::size_t alerts_per_pace = 10;
constexpr std::chrono::minutes pace_length{1};
constexpr std::chrono::seconds last_call_time{3};

// A chat service fetches the links that it is shown, which would send for the agent what it was
// refused.
std::string without_links(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string_view next = text.substr(i + 1);
    const bool links = (text[i] == ':' && next.starts_with('/')) ||
                       (text[i] == '.' && !next.empty() && next.front() != ' ');
    plain += links ? fmt::format("[{}]", text[i]) : std::string(1, text[i]);
  }
  return plain;
}

net::Task<> finish_posting(Post& post) {
  co_await net::within(last_call_time, post.until_all_is_sent());
  post.give_up();
}

}  // namespace

// The post and the phone are the thread's.
struct Notifier::Office {
  net::LoopThread thread;
  std::optional<Post> post;
  std::optional<Phone> phone;
};

Notifier::Notifier(std::string run, Ways ways)
    : run_(std::move(run)), ways_(std::move(ways)), desktop_(ways_.reach) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Notifier::~Notifier() {
  end_paces(net::Time::max());
  if (!office_) return;
  office_->thread.call([this] { office_->phone.reset(); });
  office_->thread.start([this] { return finish_posting(office_->post.value()); }).wait();
  office_->thread.call([this] { office_->post.reset(); });
}

Notifier::Office& Notifier::office() {
  if (office_) return *office_;
  office_ = std::make_unique<Office>();
  office_->thread.call([this] {
    office_->phone.emplace(office_->post.emplace(ways_.complain), ways_.answer, ways_.complain);
  });
  return *office_;
}

void Notifier::tell(const News& news, const std::shared_ptr<const Outlets>& outlets) {
  try {
    if (news.kind == News::Kind::settled) {
      if (office_)
        office_->thread.post(
            [&phone = office_->phone, news] { phone.value().settle(news.details.text("id")); });
      return;
    }
    // A console can block, and the caller has limits to keep.
    if (!is_traffic(news.kind)) office().thread.post([this, news] { ways_.show(news); });
    if (news.kind == News::Kind::approval) announce(news, outlets);
    if (is_within_pace(news, outlets)) alert(news, outlets);
  } catch (const std::system_error& failure) {  // For want of descriptors or threads.
    ways_.complain(fmt::format("a notification was not sent: {}", failure.what()));
  }
}

void Notifier::announce(const News& news, const std::shared_ptr<const Outlets>& outlets) {
  ring_bell();
  if (outlets->desktop) {
    desktop_.notify(
        printable(news.agent) + " asks for approval",
        fmt::format("{}\negret approve {}", news.details.text("summary"), news.details.text("id")));
  }
  if (!outlets->phone) return;
  Office& there = office();
  there.thread.post([&there, outlets, news] { there.phone.value().ask(outlets, news.details); });
}

bool Notifier::is_within_pace(const News& news, const std::shared_ptr<const Outlets>& outlets) {
  if (!is_traffic(news.kind)) return true;
  Pace& pace = paces_[{news.agent, news.kind}];
  pace.outlets = outlets;
  if (pace.sent.size() < alerts_per_pace && pace.sent.insert(news.text).second) return true;
  ++pace.left_out;
  return false;
}

void Notifier::catch_up() { end_paces(net::Clock::now() - pace_length); }

void Notifier::end_paces(net::Time begun_before) {
  std::erase_if(paces_, [&](const auto& entry) {
    const auto& [agent, kind] = entry.first;
    const Pace& pace = entry.second;
    if (pace.start >= begun_before) return false;
    if (pace.left_out == 0 || !office_) return true;
    News news{kind, agent,
              fmt::format("and {}: egret audit --run {}",
                          counted(pace.left_out, fmt::format("more {}", name_of(kind))), run_)};
    news.details.set("left_out", static_cast<std::int64_t>(pace.left_out));
    alert(news, pace.outlets);
    return true;
  });
}

void Notifier::alert(const News& news, const std::shared_ptr<const Outlets>& outlets) {
  for (const Outlet& outlet : outlets->alerts) {
    if (!outlet.events.contains(news.kind)) continue;
    const std::string title =
        fmt::format("{}: {} in run {}", printable(news.agent), name_of(news.kind), run_);
    const std::string json =
        outlet.is_ntfy
            ? ntfy_message(outlet, title, news.text, news.kind == News::Kind::denial ? 3 : 4).json()
            : webhook_json(news);
    Office& there = office();
    there.thread.post(
        [&there, outlets, &outlet, json] { there.post.value().send(outlets, outlet, json); });
  }
}

// `text` is what Slack and its like show. A held request's body and headers are not for a chat.
std::string Notifier::webhook_json(const News& news) const {
  const bool quotes_agent = is_traffic(news.kind) || news.kind == News::Kind::approval;
  audit::Event body;
  body.set("event", std::string(name_of(news.kind)));
  body.set("time", audit::timestamp(audit::current_time()));
  body.set("run", run_);
  body.set("agent", news.agent);
  body.set("message", news.text);
  body.set("text",
           without_markup(fmt::format("egret: {}: {}", printable(news.agent),
                                      quotes_agent ? without_links(news.text) : news.text)));
  for (const char* name : {"unfurl_links", "unfurl_media"}) body.set(name, flag(false));
  for (const auto& [name, value] : news.details.members()) {
    if (news.kind != News::Kind::approval || name == "id" || name == "expires")
      body.set(name, value);
  }
  return body.json();
}

}  // namespace egret::control
