#include "proxy/pipeline/journal.h"

#include "net/loop.h"

namespace egret::proxy {

Journal::Journal(Logbook& book, std::string agent) : book_(book), agent_(std::move(agent)) {
  writer_.spawn(write_each_turn());
  writer_.spawn(sign_each_second());
}

audit::Sequence Journal::record(const audit::RequestRecord& request) {
  note_change();
  const Logbook::Page page = book_.open(agent_);
  page.tally.count(request);
  page.meter.count(request);
  if (request.allowed) return page.chain.append(request);
  audit::Sequence place = 0;
  page.flood.pass({request.reason, request.host, request.findings}, page.chain,
                  audit::current_time(), [&] { place = page.chain.append(request); });
  return place;
}

void Journal::record(const audit::OutcomeRecord& outcome) {
  note_change();
  const Logbook::Page page = book_.open(agent_);
  page.meter.count(outcome);
  page.chain.append(outcome);
}

void Journal::record(std::string_view event, std::initializer_list<audit::Field> fields) {
  note_change();
  book_.open(agent_).chain.append(event, fields);
}

void Journal::record_late(const audit::FindingRecord& finding) {
  note_change();
  const Logbook::Page page = book_.open(agent_);
  page.chain.append(finding);
  static_cast<void>(page.chain.flush());
}

void Journal::record_look_up(std::string_view name, std::string_view type) {
  note_change();
  Findings found;
  const std::string host = screen_(name, found);
  for (const std::string& finding : found.names) report_finding("a look-up of " + host, finding);
  const Logbook::Page page = book_.open(agent_);
  page.flood.pass(
      {audit::FloodLimit::look_up, host, found.names}, page.chain, audit::current_time(), [&] {
        page.chain.append(audit::FindingRecord{
            "dns", {{"host", std::string_view(host)}, {"type", type}}, found.names, found.details});
      });
}

void Journal::record_refused(const Connection& connection, Denial denial) {
  note_change();
  Findings found;
  const std::string host = screen_(connection.host.text(), found);
  for (const std::string& name : found.names) report_finding("a connection to " + host, name);
  const bool whole = host == connection.host.text();
  if (!whole) denial = {denial.reason, "it holds a finding, so no more is said of it"};
  {
    const Logbook::Page page = book_.open(agent_);
    ++page.tally.denied_connections;
    page.meter.count_refused(denial.reason);
    page.flood.pass({denial.reason, host, found.names}, page.chain, audit::current_time(), [&] {
      page.chain.append(audit::FindingRecord{"connect",
                                             {{"decision", std::string_view("deny")},
                                              {"reason", denial.reason},
                                              {"detail", std::string_view(denial.detail)},
                                              {"host", std::string_view(host)},
                                              {"port", std::int64_t{connection.port}},
                                              {"protocol", connection.protocol},
                                              {"client", connection.client}},
                                             found.names,
                                             found.details});
    });
  }
  tally_denial(fmt::format("{} {}:{}", connection.protocol, whole ? connection.host.in_url() : host,
                           connection.port),
               denial);
}

void Journal::tally_denial(std::string_view what, const Denial& denial) {
  const Logbook::Page page = book_.open(agent_);
  Tally::Denied denied{.what = page.chain.concealed(what),
                       .reason = std::string(denial.reason),
                       .detail = page.chain.concealed(denial.detail),
                       .suggested_rule = page.chain.concealed(denial.suggested_rule)};
  if (news_) news_->post_denial(agent_, denied);
  page.tally.add(std::move(denied));
}

void Journal::report_finding(std::string_view what, std::string_view name) {
  if (!is_watched()) return;
  const std::string request = book_.open(agent_).chain.concealed(what);
  news_->post_finding(agent_, request, name);
}

void Journal::note_change() {
  if (!std::exchange(changed_, true)) change_.notify();
}

net::Task<Result<audit::Receipt>> Journal::commit(audit::Sequence record) {
  if (changed_) {
    if (!std::exchange(awaited_, true)) change_.notify();
    co_await written_.wait();
  }
  const Result<audit::Receipt>& receipt = last_write_.value();
  if (receipt && receipt->through() < record) co_return error("the log has no room for the record");
  co_return receipt;
}

net::Task<> Journal::write_each_turn() {
  for (;;) {
    while (!changed_) co_await change_.wait();
    if (!awaited_) co_await change_.wait().or_for(std::chrono::milliseconds(2));
    co_await net::Loop::current().end_of_turn();
    changed_ = awaited_ = false;
    last_write_ = book_.flush();
    written_.notify();
    if (!std::exchange(unsigned_, true)) to_sign_.notify();
  }
}

net::Task<> Journal::sign_each_second() {
  for (;;) {
    while (!unsigned_) co_await to_sign_.wait();
    co_await to_sign_.wait().or_for(std::chrono::seconds(1));
    unsigned_ = book_.checkpoint();
  }
}

}  // namespace egret::proxy
