#pragma once

#include <list>
#include <map>

#include "control/alerts/settings.h"
#include "net/task_group.h"

namespace egret::control {

using Complain = std::function<void(std::string_view)>;

// Sends JSON to outlets, in order for each, and tries again if that fails. For one loop.
class Post {
 public:
  // `complain` hears of an outlet that fails, once until it has worked again.
  explicit Post(Complain complain) : complain_(std::move(complain)) {}

  // `outlet` is one of `outlets`. One that is about a prompt first waits a moment, and is dropped
  // if that is settled before it has gone: servers take only so many, and the live ones must
  // arrive.
  void send(std::shared_ptr<const Outlets> outlets, const Outlet& outlet, std::string json,
            std::string_view prompt = {});
  void withdraw(std::string_view prompt);

  net::Task<> until_all_is_sent();

  // Says what could not be sent in time.
  void give_up();

  static vault::WebRequest request_to(const Outlet& outlet, std::string method, vault::Url url);

 private:
  struct Letter {
    std::shared_ptr<const Outlets> outlets;
    const Outlet* outlet = nullptr;
    std::string json;
    std::string prompt;
    net::Time due;
    bool is_withdrawn = false;
  };
  struct Queue {
    std::string server;
    std::list<Letter> letters;
    bool has_failed = false;
  };

  net::Task<> empty(Queue& queue);
  net::Task<Status> try_once(const Letter& letter);
  void fail(Queue& queue, std::string_view cause);

  Complain complain_;
  std::map<std::string, Queue> queues_;
  net::TaskGroup carriers_;
};

}  // namespace egret::control
