#pragma once

#include <functional>
#include <optional>

#include "net/task_group.h"
#include "proxy/oversight/newsdesk.h"
#include "proxy/pipeline/denial.h"
#include "proxy/pipeline/findings.h"
#include "proxy/pipeline/logbook.h"

namespace egret::proxy {

// One agent's side of the log, on one loop. What is committed in one turn of the loop is written at
// its end, in one system call. Other records go along with those, or else after a moment.
// A signature follows within a second. Denials and look-ups are subject to the flood limit.
class Journal {
 public:
  Journal(Logbook& book, std::string agent);

  audit::Sequence record(const audit::RequestRecord& request);
  void record(const audit::OutcomeRecord& outcome);
  void record(std::string_view event, std::initializer_list<audit::Field> fields);

  // Records at once what was found in a request that is under way, in case it never ends.
  void record_late(const audit::FindingRecord& finding);

  // Gives what a record may say of a name that no request has carried, and notes what that holds.
  using NameScreen = std::function<std::string(std::string_view name, Findings& findings)>;
  void screen_names_with(NameScreen screen) { screen_ = std::move(screen); }

  void record_look_up(std::string_view name, std::string_view type);

  // Records a connection that was refused before it carried a request.
  struct Connection {
    std::string_view client;
    std::string_view protocol;
    const Host& host;
    std::uint16_t port;
  };
  void record_refused(const Connection& connection, Denial denial);

  void conceal(std::string_view name, const Secret& value) {
    book_.open(agent_).chain.conceal(name, value);
  }

  // From now on, denials and findings are news, if anyone wants them.
  void report_to(std::shared_ptr<Newsdesk> news) { news_ = std::move(news); }
  bool is_watched() const { return news_ && news_->wants_traffic(); }
  void report_finding(std::string_view what, std::string_view name);

  // Counts a denial for the run's summary.
  void tally_denial(std::string_view what, const Denial& denial);
  void tally_expected_denial() { ++book_.open(agent_).tally.expected_denials; }

  // Waits until the kernel has the record, or cannot be given it.
  net::Task<Result<audit::Receipt>> commit(audit::Sequence record);

 private:
  net::Task<> write_each_turn();
  net::Task<> sign_each_second();
  void note_change();

  Logbook& book_;
  const std::string agent_;
  NameScreen screen_ = [](std::string_view name, Findings&) { return std::string(name); };
  std::shared_ptr<Newsdesk> news_;
  bool changed_ = false;
  bool awaited_ = false;
  bool unsigned_ = false;
  net::Signal change_;
  net::Signal to_sign_;
  net::Signal written_;
  std::optional<Result<audit::Receipt>> last_write_;
  net::TaskGroup writer_;
};

}  // namespace egret::proxy
