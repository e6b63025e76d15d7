#include "cli/audit_report_view.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace egret::cli {
namespace {

// A word that means only itself to a shell, to egret's options and in a pattern.
bool is_inert_word(std::string_view word) {
  const auto inert = [](char c) { return is_alnum(c) || contains("-_.@", {&c, 1}); };
  return !word.empty() && !word.starts_with('-') && std::ranges::all_of(word, inert);
}

std::string host_filter_for(const audit::report::Reason& reason) {
  const auto usable = [](std::string_view pattern, std::string_view name) {
    return is_inert_word(name) && audit::Filter().add_host(pattern).ok();
  };
  const std::string& host = reason.evidence.host;
  if (usable(host, host)) return host;
  // Denials elsewhere are not under the destination.
  const std::string_view group = reason.destination;
  const bool whole_group = group.starts_with("**.") && reason.kind != "denied_then_allowed";
  return whole_group && usable(group, group.substr(3)) ? reason.destination : "";
}

std::string path_filter_for(const audit::report::Evidence& evidence) {
  if (!evidence.path.starts_with('/')) return "";
  auto segments = split(std::string_view(evidence.path).substr(1), '/');
  bool whole = evidence.whole_path;
  if (!whole) segments.pop_back();
  std::string pattern;
  for (const auto segment : segments) {
    if (!is_inert_word(segment) || segment.starts_with('.') ||
        pattern.size() + segment.size() > 60) {
      whole = false;
      break;
    }
    pattern.append("/").append(segment);
  }
  return whole || pattern.empty() ? pattern : pattern + "/**";
}

void append_option(std::string& command, std::string_view option, std::string_view value) {
  if (!value.empty()) command += fmt::format(" {} {}", option, shell_quote(value));
}

std::string second_in_utc(audit::Time time) { return audit::timestamp(time).substr(0, 19) + "Z"; }

}  // namespace

std::string utc_text(audit::Time time) {
  return audit::timestamp(time).substr(0, 19).replace(10, 1, " ");
}

std::span<const audit::report::Item> ReportView::items() const {
  return std::span(report_.items).first(std::min(top_, report_.items.size()));
}

std::vector<ReportView::Brief> ReportView::briefs(const audit::report::Item& item) const {
  constexpr std::size_t most_reasons = 5;
  std::vector<Brief> briefs;
  std::set<std::pair<std::string, std::int64_t>> records;
  std::set<std::string> commands;
  for (const auto& reason : item.reasons) {
    if (briefs.size() == most_reasons) break;
    Brief brief{&reason};
    for (const auto& record : reason.evidence.cited) {
      if (!records.emplace(record.run, record.seq).second) continue;
      brief.records.push_back(&record);
      if (!briefs.empty()) break;
    }
    std::ranges::sort(brief.records, {}, &audit::report::Citation::time);
    if (!brief.records.empty() && commands.insert(command(reason)).second) {
      brief.command = command(reason);
    }
    briefs.push_back(std::move(brief));
  }
  return briefs;
}

std::string ReportView::command(const audit::report::Reason& reason) const {
  const auto& evidence = reason.evidence;
  std::string text = reason.denied ? "egret audit --deny" : "egret audit";
  append_option(text, "--log", filters_.log.value_or(""));
  if (is_inert_word(evidence.run)) {
    append_option(text, "--run", evidence.run);
  } else {
    for (const auto& agent : filters_.agents) append_option(text, "--agent", agent);
  }
  append_option(text, "--host", host_filter_for(reason));
  append_option(text, "--path", path_filter_for(evidence));
  if (is_inert_word(reason.finding)) append_option(text, "--finding", reason.finding);
  if (is_inert_word(reason.credential)) append_option(text, "--credential", reason.credential);
  append_option(text, "--since", second_in_utc(evidence.first));
  append_option(text, "--until", second_in_utc(evidence.last));
  return text;
}

std::string ReportView::period() const {
  if (!report_.first || !report_.last) return "No events match";
  return fmt::format("{} to {} UTC", utc_text(*report_.first), utc_text(*report_.last));
}

std::string ReportView::scope() const {
  std::string text = denied_ ? " --deny" : "";
  if (filters_.observed) text += " --observed";
  FilterOptions typed = filters_;
  for (const auto& parameter : typed.parameters()) {
    if (auto* const* many = std::get_if<std::vector<std::string>*>(&parameter.target)) {
      for (const auto& value : **many) append_option(text, parameter.names, value);
    }
    if (auto* const* one = std::get_if<std::optional<std::string>*>(&parameter.target)) {
      append_option(text, parameter.names, (*one)->value_or(""));
    }
  }
  return std::string(trim(text));
}

std::vector<std::string> ReportView::notes() const {
  std::vector<std::string> notes;
  if (const std::size_t shown = items().size(); shown < report_.items.size()) {
    notes.push_back(fmt::format("Not shown: {} more, scoring {} or less. --top all shows them.",
                                report_.items.size() - shown, report_.items[shown].score));
  }
  if (report_.unreadable > 0) {
    notes.push_back(fmt::format("{} of the log could not be read. Run `egret audit verify`.",
                                counted(report_.unreadable, "line")));
  }
  notes.insert(notes.end(), report_.notes.begin(), report_.notes.end());
  return notes;
}

}  // namespace egret::cli
