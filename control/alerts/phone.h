#pragma once

#include <map>
#include <set>

#include "control/alerts/post.h"

namespace egret::control {

// Puts held requests to the operator through ntfy. Each button of a notification posts a random
// token of its own to the reply topic, which is listened to while any is out. A token works once,
// and for that one answer, so it does no harm that anyone can write there. For one loop.
class Phone {
 public:
  using Answer = std::function<Status(const std::string& id, const std::string& choice)>;

  // `post` must outlive it.
  Phone(Post& post, Answer answer, Complain complain)
      : post_(post), answer_(std::move(answer)), complain_(std::move(complain)) {}

  // `outlets` must have a phone.
  void ask(const std::shared_ptr<const Outlets>& outlets, const audit::Event& prompt);
  void settle(std::string_view id);

 private:
  struct Button {
    std::string id;
    std::string choice;
    std::string line;  // The reply topic's URL.
    net::Time made = net::Clock::now();
    net::Time forgotten = net::Time::max();
  };

  std::string add_button(const Outlet& outlet, std::string_view id, std::string_view choice);
  std::optional<net::Time> oldest_button_on(const std::string& line);
  net::Task<> listen(std::shared_ptr<const Outlets> outlets);
  net::Task<> while_needed(const std::string& line);
  void hear(const std::shared_ptr<const Outlets>& outlets, std::string_view json);

  Post& post_;
  Answer answer_;
  Complain complain_;
  std::map<std::string, Button> buttons_;  // By their tokens' digests.
  std::set<std::string> open_lines_;
  net::TaskGroup listeners_;
};

// A message for ntfy's JSON interface. Its priority is from 1 to 5, and the two lowest are silent.
audit::Event ntfy_message(const Outlet& outlet, std::string title, std::string_view text,
                          int priority);

}  // namespace egret::control
