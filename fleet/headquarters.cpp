#include "fleet/headquarters.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/text.h"

namespace egret::fleet {
namespace {

using control::Message;

constexpr std::chrono::seconds query_patience{120};
constexpr std::chrono::seconds order_patience{3};
constexpr std::chrono::milliseconds order_pause{20};
constexpr int runs_in_history = 200;

// Asks until the answer is yes, or the time for an order is up.
Result<bool> await_word(const std::function<Result<bool>()>& has_come) {
  for (const auto deadline = std::chrono::steady_clock::now() + order_patience;;) {
    std::this_thread::sleep_for(order_pause);
    EGRET_ASSIGN(const bool done, has_come());
    if (done || std::chrono::steady_clock::now() > deadline) return done;
  }
}

}  // namespace

Error no_answer_from(std::string_view run) {
  return {fmt::format("run {} has not answered, and gets the order when it next checks in",
                      printable(run)),
          ETIMEDOUT};
}

Result<std::shared_ptr<Headquarters>> Headquarters::open(Secret address) {
  EGRET_ASSIGN(Connection connection, Connection::open(address));
  return std::make_shared<Headquarters>(std::move(address), std::move(connection));
}

Headquarters::Headquarters(Secret address, Connection connection)
    : address_(std::move(address)),
      fleet_id_(std::move(connection.fleet_id)),
      database_(std::move(connection.database)) {}

Status Headquarters::use(const std::function<Status(Database&)>& work) {
  const std::scoped_lock lock(mutex_);
  if (!database_ || !database_->take_notifications()) {
    database_.reset();
    EGRET_ASSIGN(Connection connection, Connection::open(address_));
    if (connection.fleet_id != fleet_id_) return error("the database is now another fleet's");
    database_ = std::move(connection.database);
  }
  database_->set_patience(query_patience);
  const Status outcome = work(*database_);
  if (outcome) return {};
  database_.reset();
  if (outcome.error().code != Database::forbidden) return outcome.error();
  return Error{outcome.error().message + "; see `egret fleet grant`", EPERM};
}

Result<Rows> Headquarters::ask(const char* statement, std::initializer_list<Argument> arguments) {
  Result<Rows> rows = Error();
  EGRET_TRY(use([&](Database& database) {
    rows = database.ask(statement, arguments);
    return rows ? Status() : rows.error();
  }));
  return rows;
}

Result<std::vector<Headquarters::Gateway>> Headquarters::gateways(bool with_history) {
  EGRET_ASSIGN(const Rows rows, ask(R"(SELECT run, status, silent, ended IS NOT NULL,
                             to_char(seen AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"')
                      FROM (SELECT * FROM egret.runs WHERE ended IS NULL UNION ALL
                            (SELECT * FROM egret.runs WHERE ended IS NOT NULL
                             ORDER BY ended DESC LIMIT $1)) AS chosen
                      ORDER BY started)",
                                    {with_history ? runs_in_history : 0}));
  std::vector<Gateway> all;
  for (int row = 0; row < rows.size(); ++row) {
    Message entry = Message::parse(rows.text(row, 1)).value_or(Message());
    if (rows.flag(row, 3) && entry.text("state").empty()) entry.set("state", "crashed");
    all.push_back({control::LiveRun::from_entry(std::string(rows.text(row, 0)), entry),
                   rows.flag(row, 2), std::string(rows.text(row, 4))});
  }
  return all;
}

Result<std::vector<Message>> Headquarters::status_rows(bool with_history) {
  EGRET_ASSIGN(const auto all, gateways(with_history));
  std::vector<Message> rows;
  for (const auto& [run, is_silent, seen] : all) {
    for (Message& of_agent : control::parse_each(run.details.texts("rows"))) {
      if (run.has_ended()) of_agent.set("state", std::string(run.details.text("state")));
      if (is_silent) of_agent.set("state", "silent");
      Message& row = rows.emplace_back(control::status_row(run, of_agent));
      row.set("host", std::string(run.details.text("host")));
      row.set("seen", seen);
    }
  }
  return rows;
}

// A rule can be added only where the policy's file is.
Result<std::vector<Message>> Headquarters::held_requests() {
  EGRET_ASSIGN(const auto all, gateways(false));
  std::vector<Message> held;
  for (const Gateway& gateway : all) {
    if (gateway.is_silent) continue;
    for (Message& request : control::parse_each(gateway.run.details.texts("held"))) {
      request.set("run", gateway.run.id);
      request.set("choices", std::vector<std::string>{"once", "run"});
      request.set("suggested_rule", "");
      request.set("why_not_always", "its policy is on its own gateway");
      held.push_back(std::move(request));
    }
  }
  std::ranges::stable_sort(held, {}, [](const Message& one) { return one.text("time"); });
  return held;
}

Result<Message> Headquarters::answer(std::string_view id, std::string_view choice,
                                     const control::Actor& actor) {
  EGRET_ASSIGN(auto held, held_requests());
  std::erase_if(held, [id](const Message& request) { return request.text("id") != id; });
  if (held.empty()) return control::no_such_request(id);
  if (held.size() > 1) return Error{"two gateways have a request with that id", EEXIST};
  if (choice == "always") {
    return Error{"across a fleet, approve it once or for the run, and edit the policy itself",
                 EINVAL};
  }
  Message order = control::order_from(actor, "answer");
  order.set("id", std::string(id));
  order.set("choice", std::string(choice));
  return order_run(std::string(held.front().text("run")), order);
}

Result<std::uint64_t> Headquarters::give(const std::optional<std::string>& run,
                                         const Message& order) {
  EGRET_ASSIGN(const Rows id, ask("SELECT egret.give_order($1, $2)", {run, order.json()}));
  return id.number(0, 0);
}

Result<Message> Headquarters::order_run(const std::string& run, const Message& order) {
  EGRET_ASSIGN(const std::uint64_t id, give(run, order));
  std::optional<Message> answer;
  const auto has_answered = [&]() -> Result<bool> {
    EGRET_ASSIGN(const Rows reply, ask("SELECT reply FROM egret.orders WHERE id = $1", {id}));
    answer = Message::parse(reply.text(0, 0));
    return answer.has_value();
  };
  EGRET_TRY(await_word(has_answered));
  if (answer) return control::as_outcome(std::move(*answer));
  return no_answer_from(run);
}

Result<StandingOrders> Headquarters::standing_orders() {
  EGRET_ASSIGN(const Rows rows,
               ask("SELECT message FROM egret.orders WHERE run IS NULL ORDER BY id"));
  StandingOrders standing;
  for (int row = 0; row < rows.size(); ++row)
    standing.take(Message::parse(rows.text(row, 0)).value_or(Message()));
  return standing;
}

Result<Headquarters::Reach> Headquarters::order_all(const std::vector<Message>& orders) {
  EGRET_ASSIGN(const auto all, gateways(false));
  std::uint64_t last = 0;
  std::set<std::string> concerned;
  for (const Message& order : orders) {
    EGRET_ASSIGN(last, give(std::nullopt, order));
    const std::string_view agent = order.text("agent");
    for (const Gateway& gateway : all) {
      if (agent.empty() || std::ranges::count(gateway.run.agents, agent) > 0)
        concerned.insert(gateway.run.id);
    }
  }
  Reach reach;
  const auto have_obeyed = [&]() -> Result<bool> {
    EGRET_ASSIGN(const Rows behind, ask("SELECT run, silent FROM egret.runs "
                                        "WHERE ended IS NULL AND obeyed < $1",
                                        {last}));
    reach.unheard.clear();
    for (int row = 0; row < behind.size(); ++row) {
      const std::string run(behind.text(row, 0));
      if (behind.flag(row, 1)) reach.silent += concerned.erase(run);
      if (concerned.contains(run)) reach.unheard.push_back(run);
    }
    return reach.unheard.empty();
  };
  EGRET_TRY(await_word(have_obeyed));
  for (const std::string& run : reach.unheard) concerned.erase(run);
  reach.obeying.assign(concerned.begin(), concerned.end());
  return reach;
}

}  // namespace egret::fleet
