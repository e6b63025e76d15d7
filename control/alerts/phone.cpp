#include "control/alerts/phone.h"

#include "base/crypto.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "control/channel.h"
#include "proxy/origin/own_requests.h"

namespace egret::control {
namespace {

constexpr std::size_t button_token_length = 32;
constexpr std::size_t max_reply_size = std::size_t{16} * 1024;
// So that a tap that comes too late is told so.
constexpr std::chrono::minutes button_afterlife{2};
// A connection can die without a word, so each is replaced in time.
constexpr std::chrono::seconds line_lifetime{90};
constexpr std::chrono::seconds redial_pause{3};

vault::Url reply_url(const Outlet& outlet) {
  return {outlet.url.destination, outlet.url.target + outlet.reply_topic()};
}

std::string prompt_text(const audit::Event& prompt) {
  constexpr std::size_t longest_part = 800;
  std::string text;
  const auto add = [&text](std::string_view label, std::string_view value) {
    if (!value.empty())
      text += fmt::format("{}{}\n", label, clipped(printable(value), longest_part));
  };
  add("", fmt::format("{} {}", prompt.text("method"), prompt.text("url")));
  if (prompt.find("command") != nullptr) add("Program: ", prompt.text("path"));
  add("In: ", prompt.text("folder"));
  add("A header makes it act as: ", fmt::to_string(fmt::join(prompt.texts("other_methods"), ", ")));
  add("It does: ", fmt::to_string(fmt::join(prompt.texts("acts"), ", ")));
  add("Credential: ", fmt::to_string(fmt::join(prompt.texts("credentials"), ", ")));
  add("Found: ", fmt::to_string(fmt::join(prompt.texts("findings"), ", ")));
  add(fmt::format(
          "Body ({}): ",
          counted(static_cast<std::size_t>(prompt.number("body_size").value_or(0)), "byte")),
      prompt.text("preview"));
  return text + fmt::format("Id: {}", prompt.text("id"));
}

}  // namespace

audit::Event ntfy_message(const Outlet& outlet, std::string title, std::string_view text,
                          int priority) {
  audit::Event message;
  message.set("topic", outlet.topic);
  message.set("title", std::move(title));
  // ntfy takes 4 KiB of message, and makes a file of more.
  message.set("message", clipped(text, 3500));
  message.set("priority", priority);
  return message;
}

// A notification has three buttons at most, so `always` gets a silent one of its own.
void Phone::ask(const std::shared_ptr<const Outlets>& outlets, const audit::Event& prompt) {
  const Outlet& outlet = outlets->phone.value();
  const std::string agent = printable(prompt.text("agent"));
  const auto send = [&](audit::Event message, std::initializer_list<std::string_view> choices) {
    std::vector<std::string> actions;
    for (const auto choice : choices)
      actions.push_back(add_button(outlet, prompt.text("id"), choice));
    message.set("actions", json_list(actions));
    post_.send(outlets, outlet, message.json(), prompt.text("id"));
  };
  send(ntfy_message(outlet, agent + " asks for approval", prompt_text(prompt), 4),
       {"once", "run", "deny"});
  if (const std::string_view rule = prompt.text("suggested_rule"); !rule.empty()) {
    send(ntfy_message(outlet, fmt::format("Always allow this for {}?", agent),
                      "It adds a rule to the policy: " + printable(rule), 2),
         {"always"});
  }
  if (open_lines_.insert(reply_url(outlet).text()).second) listeners_.spawn(listen(outlets));
}

// Returns the action, as JSON.
std::string Phone::add_button(const Outlet& outlet, std::string_view id, std::string_view choice) {
  const std::string token = random_hex(button_token_length);
  const std::string line = reply_url(outlet).text();
  buttons_[sha256(token).hex()] = {std::string(id), std::string(choice), line};
  const char* label = choice == "once"     ? "Allow once"
                      : choice == "run"    ? "Allow for run"
                      : choice == "always" ? "Always allow"
                                           : "Deny";
  std::string action;
  JsonWriter json(action);
  json.text("action", "http").text("label", label).text("url", line).text("method", "POST");
  json.text("body", token).boolean("clear", true).close();
  return action;
}

void Phone::settle(std::string_view id) {
  post_.withdraw(id);
  for (auto& entry : buttons_) {
    if (entry.second.id == id) entry.second.forgotten = net::Clock::now() + button_afterlife;
  }
}

std::optional<net::Time> Phone::oldest_button_on(const std::string& line) {
  std::erase_if(buttons_,
                [](const auto& entry) { return entry.second.forgotten < net::Clock::now(); });
  std::optional<net::Time> oldest;
  for (const auto& [digest, button] : buttons_) {
    if (button.line == line) oldest = std::min(oldest.value_or(button.made), button.made);
  }
  return oldest;
}

// Each connection asks for what it has missed by age, since the server's clock may differ.
net::Task<> Phone::listen(std::shared_ptr<const Outlets> outlets) {
  const Outlet& outlet = outlets->phone.value();
  const std::string line = reply_url(outlet).text();
  int refusals = 0;
  while (const auto oldest = oldest_button_on(line)) {
    const auto age = std::chrono::ceil<std::chrono::seconds>(net::Clock::now() - *oldest);
    vault::Url url = reply_url(outlet);
    url.target += fmt::format("/json?since={}s", (age + redial_pause).count());
    const vault::WebRequest request = Post::request_to(outlet, "GET", std::move(url));
    std::string unread;
    const proxy::BodySink sink = [&](std::string_view bytes) {
      for (const char c : bytes) {
        if (c == '\n') hear(outlets, std::exchange(unread, {}));
        if (c != '\n' && unread.size() < max_reply_size) unread += c;
      }
    };
    auto fetching = proxy::fetch_own(request, outlets->upstream, outlets->roots, sink);
    const auto ended = co_await net::until(std::move(fetching), while_needed(line));
    if (!ended) continue;
    if (*ended && (*ended)->status != 200 && ++refusals == 2) {
      complain_(fmt::format("answers cannot be had from {}: it answered with status {}",
                            outlet.url.destination.authority(), (*ended)->status));
    }
    co_await net::sleep_for(redial_pause);
  }
  open_lines_.erase(line);
}

net::Task<> Phone::while_needed(const std::string& line) {
  const net::Time end = net::Clock::now() + line_lifetime;
  while (net::Clock::now() < end && oldest_button_on(line)) co_await net::sleep_for(redial_pause);
}

void Phone::hear(const std::shared_ptr<const Outlets>& outlets, std::string_view json) {
  const auto reply = audit::Event::parse(json);
  if (!reply || reply->text("event") != "message") return;
  const auto button = buttons_.extract(sha256(trim(reply->text("message"))).hex());
  if (!button) return;
  const Status taken = answer_(button.mapped().id, button.mapped().choice);
  if (taken) return;
  const Outlet& outlet = outlets->phone.value();
  post_.send(outlets, outlet,
             ntfy_message(outlet, "That answer was not taken", taken.error().message, 3).json());
}

}  // namespace egret::control
