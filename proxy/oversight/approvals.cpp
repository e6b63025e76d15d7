#include "proxy/oversight/approvals.h"

#include <algorithm>

#include "audit/timestamp.h"
#include "proxy/limits.h"

namespace egret::proxy {
namespace {

constexpr std::size_t approval_id_length = 8;
constexpr std::size_t remembered_answers = 256;

Denial too_many_held(std::string_view what) {
  return {.reason = "approval",
          .detail = fmt::format("it needs the operator's approval, and {}", what),
          .retry_after = std::chrono::seconds(30)};
}

std::string fate_of_prompt(std::string_view result, const Approvals::Answer& answer) {
  if (result == "timed_out") return "nobody answered in time, so it was denied";
  if (result == "withdrawn") return "its request has ended";
  return fmt::format("it was {} by {}", result, answer.by);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
Approvals::Place::~Place() { approvals_.leave(id_, number_); }

audit::Event Approvals::Prompt::as_shown() const {
  audit::Event shown = question.shown;
  shown.set("count", std::ssize(waiting));
  return shown;
}

Approvals::Prompts::iterator Approvals::find(const std::string& id) {
  return std::ranges::find(prompts_, id, &Prompt::id);
}

std::optional<std::string> Approvals::standing_answer(const Digest& scope) const {
  const std::scoped_lock lock(mutex_);
  const auto found = standing_.find(scope.view());
  return found != standing_.end() ? std::optional(found->second) : std::nullopt;
}

Result<Approvals::Prompts::iterator, Denial> Approvals::open(Question question,
                                                             std::chrono::seconds timeout) {
  // Or else an agent that hangs up at once could fill the log, and the operator's phone.
  const policy::Cap pace{limits::prompts_per_minute, std::chrono::minutes(1)};
  opened_.advance(Window::now(), pace.period);
  if (prompts_.size() == limits::prompts)
    return too_many_held(fmt::format("{} other requests are waiting for that", limits::prompts));
  if (!opened_.has_room(1, pace)) return too_many_held("too many others have just asked for that");
  opened_.add(1);

  std::string id = random_hex(approval_id_length);
  const audit::Time now = audit::current_time();
  question.shown.set("id", id);
  question.shown.set("time", audit::timestamp(now));
  question.shown.set("expires", audit::timestamp(now + timeout));
  return prompts_.insert(prompts_.end(),
                         {std::move(id), std::move(question), net::Clock::now() + timeout});
}

Result<std::unique_ptr<Approvals::Place>, Denial> Approvals::hold(Question question,
                                                                  std::chrono::seconds timeout,
                                                                  Wake wake) {
  const std::scoped_lock lock(mutex_);
  auto prompt = std::ranges::find_if(prompts_, [&question](const Prompt& other) {
    return other.question.identity == question.identity;
  });
  if (prompt == prompts_.end()) {
    EGRET_ASSIGN(prompt, open(std::move(question), timeout));
  }
  if (prompt->waiting.size() == limits::requests_per_prompt)
    return too_many_held(fmt::format("{} like it are waiting for that", prompt->waiting.size()));
  prompt->waiting.emplace(++places_, std::move(wake));
  if (prompt->waiting.size() == 1) {
    record(*prompt, "asked", {});
    const audit::Event shown = prompt->as_shown();
    news_.post({News::Kind::approval, agent_,
                fmt::format("{} waits for approval {}", shown.text("summary"), prompt->id), shown});
  }
  return std::make_unique<Place>(*this, prompt->id, places_, prompt->deadline);
}

void Approvals::leave(const std::string& id, std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto prompt = find(id);
  if (prompt == prompts_.end()) return;
  prompt->waiting.erase(number);
  if (prompt->waiting.empty()) settle(prompt, "withdrawn", {});
}

void Approvals::expire(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  if (const auto prompt = find(id); prompt != prompts_.end()) settle(prompt, "timed_out", {});
}

template <typename Test>
void Approvals::approve_all(Test test, const Answer& answer) {
  for (auto next = prompts_.begin(); next != prompts_.end();) {
    const auto prompt = next++;
    if (test(prompt->question)) settle(prompt, "approved", answer);
  }
}

Result<audit::Event> Approvals::answer(const std::string& id, const Answer& answer,
                                       bool only_checks) {
  const std::scoped_lock lock(mutex_);
  // As after a suspension, when its loop has not yet seen the time.
  if (const auto late = find(id); late != prompts_.end() && net::Clock::now() >= late->deadline)
    settle(late, "timed_out", {});
  const auto prompt = find(id);
  if (prompt == prompts_.end()) {
    for (const auto& [settled_id, fate] : settled_) {
      if (settled_id == id) return Error{fmt::format("{} waits no longer: {}", id, fate), answered};
    }
    return Error{"no such request is waiting", unknown};
  }
  audit::Event shown = prompt->as_shown();
  if (answer.choice != "deny" && std::ranges::count(shown.texts("choices"), answer.choice) == 0) {
    return Error{
        fmt::format("{} cannot be approved that way, since {}; approve it once, or for the run", id,
                    shown.text("why_not_always")),
        EINVAL};
  }
  if (only_checks) return shown;

  const Digest scope = prompt->question.scope;
  settle(prompt, answer.choice == "deny" ? "denied" : "approved", answer);
  if (answer.choice == "run" || answer.choice == "always") {
    // What is added to the policy lasts until it is taken out of that.
    if (answer.choice == "run") standing_.emplace(scope.view(), id);
    approve_all([&scope](const Question& other) { return other.scope == scope; }, answer);
  }
  return shown;
}

void Approvals::reconsider(const policy::Policy& policy) {
  const std::scoped_lock lock(mutex_);
  approve_all([&policy](const Question& question) { return question.is_allowed_by(policy); },
              {"always", "a new policy", "policy"});
}

std::vector<audit::Event> Approvals::pending() const {
  const std::scoped_lock lock(mutex_);
  std::vector<audit::Event> all;
  for (const Prompt& prompt : prompts_) all.push_back(prompt.as_shown());
  return all;
}

void Approvals::settle(Prompts::iterator prompt, std::string_view result, const Answer& answer) {
  record(*prompt, result, answer);
  std::optional<Denial> denial;
  if (result != "approved") {
    const audit::Event& shown = prompt->question.shown;
    denial = {.reason = "approval",
              .detail = result == "denied"
                            ? "the operator denied it"
                            : "it needs the operator's approval, and none came in time",
              .rule = std::string(shown.text("rule"))};
    if (result != "denied") denial->suggested_rule = shown.text("suggested_rule");
  }
  for (const auto& entry : prompt->waiting) entry.second(denial);

  News news{News::Kind::settled, agent_};
  news.details.set("id", prompt->id);
  news_.post(std::move(news));
  if (settled_.size() == remembered_answers) settled_.pop_front();
  settled_.emplace_back(prompt->id, fate_of_prompt(result, answer));
  prompts_.erase(prompt);
}

void Approvals::record(const Prompt& prompt, std::string_view result, const Answer& answer) {
  constexpr std::size_t longest_path = 256;  // The request's own record has all of it.
  const audit::Event& shown = prompt.question.shown;
  news_.log().record(agent_, "approval",
                     {{"id", std::string_view(prompt.id)},
                      {"result", result},
                      {"for", result == "approved" ? answer.choice : std::string_view()},
                      {"by", std::string_view(answer.by)},
                      {"via", std::string_view(answer.via)},
                      {"requests", std::ssize(prompt.waiting)},
                      {"method", shown.text("method").substr(0, longest_path)},
                      {"scheme", shown.text("scheme")},
                      {"host", shown.text("host")},
                      {"port", shown.number("port").value_or(0)},
                      {"path", shown.text("path").substr(0, longest_path)}});
}

}  // namespace egret::proxy
