#include "proxy/dlp/leak_finder.h"

#include <algorithm>

#include "audit/concealer.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "proxy/dlp/personal_data.h"
#include "proxy/dlp/secret_formats.h"
#include "proxy/dlp/wrapped_lines.h"
#include "proxy/stage/carrier.h"

namespace egret::proxy {
namespace {

using policy::Action;

Status check_kinds(const policy::Detector& detector, const std::vector<std::string_view>& known) {
  for (const std::string& kind : detector.kinds) {
    if (std::ranges::count(known, to_lower(kind)) > 0) continue;
    return error("{}: unknown kind \"{:.40}\"; the kinds are {}", detector.kinds_position,
                 printable(kind), fmt::join(known, ", "));
  }
  return {};
}

Result<Matcher> compile_patterns(std::span<const policy::Dlp::Pattern> patterns) {
  std::vector<std::string> expressions;
  for (const policy::Dlp::Pattern& pattern : patterns) expressions.push_back(pattern.expression);
  return Matcher::compile(expressions);
}

void add_values_found(const ValueFinder& finder, std::string_view name, std::string_view text,
                      std::vector<Leak>& leaks) {
  if (finder.empty()) return;
  for (const ValueFinder::Match& match : finder.find_all(text)) {
    leaks.push_back({name, finder.name_of(match), match.begin, match.end, Action::deny});
  }
  for (const Span& lines : find_wrapped_lines(text)) {
    const auto matches =
        finder.find_all(unwrapped(text.substr(lines.begin, lines.end - lines.begin)));
    if (!matches.empty())
      leaks.push_back(
          {name, finder.name_of(matches.front()), lines.begin, lines.end, Action::deny});
  }
}

std::string marker_for(const Leak& leak) {
  return fmt::format("{}{}]", audit::concealed_marker, leak.kind);
}

std::string with_markers(std::string_view text, const std::vector<Leak>& leaks) {
  std::string out;
  std::size_t done = 0;
  for (const Leak& leak : leaks) {
    if (leak.begin >= done) out.append(text.substr(done, leak.begin - done)) += marker_for(leak);
    done = std::max(done, leak.end);
  }
  return out.append(text.substr(done));
}

}  // namespace

std::vector<std::string> readings_of_name(std::string_view name) {
  constexpr std::size_t shortest_token = 20;
  constexpr std::size_t most_readings = 6;
  std::vector<std::string> readings;
  readings.reserve(most_readings);
  readings.emplace_back(name);
  // With no digit, a long word in capitals would too often pass for a key.
  if (name.size() >= shortest_token && std::ranges::any_of(name, is_digit))
    readings.push_back(to_upper(name));
  if (std::ranges::any_of(name, is_upper)) readings.push_back(to_lower(name));
  for (std::size_t i = 0, whole = readings.size(); i < whole; ++i) {
    std::string joined = readings[i];
    std::erase(joined, '.');
    readings.push_back(std::move(joined));
  }
  return readings;
}

std::string_view host_as_sent(const Request& request) {
  const std::string& host = request.destination.host.text();
  const auto sent = request.head.headers.find("host").value_or("").substr(0, host.size());
  return iequals(sent, host) ? sent : host;
}

std::string head_as_one_text(const Request& request) {
  const http::RequestHead& head = request.head;
  const std::string& host = request.destination.host.text();
  std::string text;
  text.reserve(2 * (host.size() + head.target.size()) + head.headers.bytes() + 128);
  const auto add = [&text](std::string_view part) { text.append(part) += '\n'; };
  add(head.method);
  add(head.target);
  for (const std::string& reading : readings_of_name(host_as_sent(request))) add(reading);
  if (head.target.find_first_of("%+") != std::string::npos) add(form_decode(head.target));
  for (const http::Field field : head.headers) {
    add(field.name);
    add(field.value);
    if (const Carrier carrier(field.value); carrier.is_login()) add(carrier.text());
  }
  return text;
}

Status check_dlp_settings(const policy::Dlp& dlp) {
  EGRET_TRY(check_kinds(dlp.secrets, kinds_of_secret()));
  EGRET_TRY(check_kinds(dlp.pii, kinds_of_personal_data()));
  if (dlp.patterns.empty()) return {};
  const auto all = compile_patterns(dlp.patterns);
  for (const policy::Dlp::Pattern& pattern : dlp.patterns) {
    if (contains(pattern.expression, {"\0", 1}))
      return error("{}: write a NUL as \\x00", pattern.position);
    if (all) continue;
    const auto one = compile_patterns({&pattern, 1});
    if (!one)
      return error("{}: the scanner cannot take this pattern: {}", pattern.position,
                   one.error().message);
  }
  if (!all)
    return error("{}: the scanner cannot take all these patterns: {}",
                 dlp.patterns.front().position, all.error().message);
  return {};
}

std::string describe_leak(const Leak& leak) {
  if (leak.name == "credential_leak") return "the real value of " + leak.kind;
  if (leak.name == "canary") return "a secret";  // The agent need not learn which one is watched.
  const std::string_view what = leak.name == "pii"      ? "personal data"
                                : leak.name == "secret" ? "a secret"
                                                        : "a pattern's match";
  return fmt::format("{} ({})", what, leak.kind);
}

LeakFinder::LeakFinder(const policy::Dlp& dlp, const KnownValues& values,
                       const PhantomIndex& phantoms)
    : dlp_(dlp), values_(values), phantoms_(phantoms) {
  if (!dlp.canaries.empty()) canaries_.emplace();
  for (const std::string& name : dlp.canaries) {
    const std::string value = dlp.canary_value(name);
    canaries_->add(Secret(value), value, name);
  }
}

const Matcher& LeakFinder::custom_matcher() const {
  std::call_once(compiled_, [this] { custom_ = *compile_patterns(dlp_.patterns); });
  return custom_;
}

std::string LeakFinder::note_name(std::string_view name, Findings& findings) const {
  Search search(*this);
  for (const std::string& reading : readings_of_name(name)) {
    const auto leaks = search.find(reading);
    for (const Leak& leak : leaks) {
      const auto wants = [&leak](const policy::Detector& detector) {
        return detector.action != Action::off && detector.wants(leak.kind);
      };
      const bool wanted = wants(dlp_.secrets) || std::ranges::any_of(dlp_.base_secrets, wants);
      if (leak.name != "secret" || wanted) findings.add(search.describe(leak, reading, "host"));
    }
    if (!leaks.empty()) break;
  }
  return search.concealed_name(name);
}

void LeakFinder::note_request_line(Request& request) const {
  if (request.shown) return;
  Search search(*this);
  std::string host = search.concealed_name(host_as_sent(request));
  // A URL that is still whole counts too.
  const std::string_view target = request.head.target;
  const std::string line =
      fmt::format("{}\n{}\n{}", request.head.method, target, form_decode(target));
  if (host == request.destination.host.text() && search.find(line).empty()) return;

  const auto safe = [&search](std::string_view text) {
    std::string hidden = search.concealed(text);
    const auto left = search.find(form_decode(hidden));
    return left.empty() ? hidden : marker_for(left.front());
  };
  request.shown =
      std::make_shared<const Shown>(Shown{search.concealed(request.method()), std::move(host),
                                          safe(request.head.path()), safe(request.head.query())});
}

void LeakFinder::note_refusal(Request& request, Denial& denial) const {
  constexpr std::size_t telling_size = 12;
  Search search(*this, request, Use::record);
  const std::string head = head_as_one_text(request);
  const std::string said = to_lower(denial.detail + denial.suggested_rule);
  bool quotes = false;
  for (const Leak& leak : search.find(head)) {
    quotes =
        quotes ||
        contains(said,
                 to_lower(head.substr(leak.begin, std::min(leak.end - leak.begin, telling_size))));
    if (leak.is_certain() && !has_word(request.findings.names, leak.name))
      request.findings.add(search.describe(leak, head, "header"));
  }
  note_request_line(request);
  const auto& found = request.findings.names;
  if (quotes || request.shown || has_word(found, "canary") || has_word(found, "credential_leak"))
    denial.suggested_rule.clear();
  if (denial.reason == "dlp" || (!quotes && !request.shown)) return;
  denial.detail = "it holds a finding, so no more is said of it";
}

LeakFinder::Search::Search(const LeakFinder& finder) : Search(finder, nullptr, Use::record) {}

LeakFinder::Search::Search(const LeakFinder& finder, const Request& request, Use use)
    : Search(finder, &request, use) {}

LeakFinder::Search::Search(const LeakFinder& finder, const Request* request, Use use)
    : finder_(&finder), values_(finder.values_), outgoing_(use != Use::response) {
  const auto action_of = [&](const policy::Detector& detector) {
    const Action action = use == Use::record
                              ? detector.action
                              : detector.action_for(request->query(), use == Use::response);
    may_block_ = may_block_ || action > Action::flag;
    return action;
  };
  const auto watch_of = [&](const policy::Detector& own,
                            const std::vector<policy::Detector>& more) {
    Watch watch{{&own, action_of(own)}};
    for (const policy::Detector& detector : more) {
      if (const Action action = action_of(detector); action != Action::off)
        watch.of_bases.emplace_back(&detector, action);
    }
    return watch;
  };
  secrets_ = watch_of(finder.dlp_.secrets, finder.dlp_.base_secrets);
  pii_ = watch_of(finder.dlp_.pii, finder.dlp_.base_pii);
  for (const policy::Dlp::Pattern& pattern : finder.dlp_.patterns)
    patterns_.push_back(action_of(pattern.detector));
  if (std::ranges::all_of(patterns_, [](Action action) { return action == Action::off; }))
    patterns_.clear();
  every_secret_ = use == Use::record;
  if (every_secret_) secrets_.own.second = std::max(secrets_.own.second, Action::flag);
}

Action LeakFinder::Search::Watch::action_on(std::string_view kind) const {
  Action strictest = own.first->wants(kind) ? own.second : Action::off;
  for (const auto& [detector, action] : of_bases) {
    if (detector->wants(kind)) strictest = policy::stricter_of(strictest, action);
  }
  return strictest;
}

bool LeakFinder::Search::is_idle() {
  const bool has_values = outgoing_ && (finder_->canaries_ || !values_.finder().empty());
  return !has_values && !secrets_.is_on() && !pii_.is_on() && patterns_.empty();
}

std::vector<Leak> LeakFinder::Search::find(std::string_view text, bool finished) {
  std::vector<Leak> leaks;
  if (outgoing_) add_values_found(values_.finder(), "credential_leak", text, leaks);
  if (outgoing_ && finder_->canaries_) add_values_found(*finder_->canaries_, "canary", text, leaks);
  const auto certain = std::ssize(leaks);

  for (const Span& span : secrets_.is_on() ? find_secrets(text, finished) : Spans()) {
    const Action action =
        std::max(secrets_.action_on(span.kind), every_secret_ ? secrets_.own.second : Action::off);
    if (action != Action::off)
      leaks.push_back({"secret", std::string(span.kind), span.begin, span.end, action});
  }
  for (const Span& span : pii_.is_on() ? find_personal_data(text) : Spans()) {
    if (const Action action = pii_.action_on(span.kind); action != Action::off)
      leaks.push_back({"pii", std::string(span.kind), span.begin, span.end, action});
  }
  if (!patterns_.empty()) find_patterns(text, leaks);

  const auto is_phantom = [&](const Leak& leak) {
    const std::size_t size = leak.end - leak.begin;
    if (size > longest_match) return false;
    const auto matches = finder_->phantoms_.find_all(text.substr(leak.begin, size));
    return matches.size() == 1 && matches.front().credential != nullptr &&
           matches.front().end - matches.front().offset == size;
  };
  leaks.erase(std::remove_if(leaks.begin() + certain, leaks.end(), is_phantom), leaks.end());
  if (leaks.size() > 1) std::ranges::stable_sort(leaks, {}, &Leak::begin);
  return leaks;
}

// The scanner reports every place where a match could end. Those that overlap are one.
void LeakFinder::Search::find_patterns(std::string_view text, std::vector<Leak>& leaks) const {
  std::vector<std::optional<std::size_t>> latest(patterns_.size());
  finder_->custom_matcher().scan(text, [&](std::size_t index, std::size_t begin, std::size_t end) {
    if (patterns_[index] == Action::off) return;
    if (latest[index] && begin < leaks[*latest[index]].end) {
      Leak& leak = leaks[*latest[index]];
      leak.begin = std::min(leak.begin, begin);
      leak.end = end;
      return;
    }
    latest[index] = leaks.size();
    leaks.push_back({"pattern", finder_->dlp_.patterns[index].name, begin, end, patterns_[index]});
  });
}

std::size_t LeakFinder::Search::uncertain_tail(std::string_view text) {
  std::size_t size = 0;
  if (may_block_) {
    const std::string_view tail = text.substr(text.size() - std::min(text.size(), longest_match));
    size = tail.size() - (tail.rfind('\n') + 1);
  }
  if (!outgoing_ || (values_.finder().empty() && !finder_->canaries_)) return size;
  constexpr std::size_t most_wrapped = 8 * longest_match;
  const std::string_view recent = text.substr(text.size() - std::min(text.size(), most_wrapped));
  const Spans wrapped = find_wrapped_lines(recent);
  if (!wrapped.empty() && wrapped.back().end + 3 >= recent.size())
    size = std::max(size, recent.size() - wrapped.back().begin);
  if (!values_.finder().empty()) size = std::max(size, values_.finder().uncertain_tail(text));
  if (finder_->canaries_) size = std::max(size, finder_->canaries_->uncertain_tail(text));
  return size;
}

std::string LeakFinder::Search::concealed(std::string_view text) {
  return with_markers(text, find(text));
}

// What was cut in two is not recognised, so the end of a text that broke off is left out.
std::string LeakFinder::Search::excerpt(std::string_view text, bool is_whole) {
  std::string safe = concealed(text);
  if (const std::string decoded = form_decode(safe); !find(decoded).empty())
    safe = concealed(decoded);
  if (is_whole || text.empty()) return safe;
  safe.resize(safe.size() - std::min(safe.size(), longest_match));
  return safe + "…";
}

// What shows only in a reading of another length has no place of its own, and takes the whole name.
std::string LeakFinder::Search::concealed_name(std::string_view name) {
  std::vector<Leak> leaks;
  std::string rest(name);
  for (const std::string& reading : readings_of_name(name)) {
    if (reading.size() != name.size()) continue;
    for (Leak& leak : find(reading)) {
      rest.replace(leak.begin, leak.end - leak.begin, leak.end - leak.begin, '*');
      leaks.push_back(std::move(leak));
    }
  }
  for (const std::string& reading : readings_of_name(rest)) {
    if (const auto left = find(reading); !left.empty()) return marker_for(left.front());
  }
  std::ranges::stable_sort(leaks, {}, &Leak::begin);
  return with_markers(to_lower(name), leaks);
}

// A secret's fingerprint is one that its owner can work out. Other texts are few enough to be
// guessed from such a one, so theirs takes a key. A credential or a canary is told by its name.
audit::FindingDetail LeakFinder::Search::describe(const Leak& leak, std::string_view text,
                                                  std::string_view place) const {
  constexpr std::size_t digits = 12;
  const std::string_view found = text.substr(leak.begin, leak.end - leak.begin);
  std::string fingerprint;
  if (leak.name == "secret") {
    fingerprint = sha256(essence_of_secret(leak.kind, found)).hex();
  } else if (!leak.is_certain()) {
    fingerprint = hmac_sha256(*finder_->dlp_.key, fmt::format("fingerprint,{}", found)).hex();
  }
  return {std::string(leak.name), leak.kind, std::string(place), fingerprint.substr(0, digits),
          std::string(name_of(leak.action))};
}

}  // namespace egret::proxy
