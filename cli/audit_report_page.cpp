#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"
#include "cli/audit_report_charts.h"
#include "cli/audit_report_view.h"

namespace egret::cli {
namespace {

constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --soft: #59636e; --line: #dde2e7;
  --well: #f4f6f8; --out: #2f6db5; --in: #a3afbc; --mark: #c2410c; --middle: #946200; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181d; --ink: #e4e8ec; --soft: #9aa5b1; --line: #303841; --well: #1d232a;
    --out: #5b9be6; --in: #5c6875; --mark: #f58a54; --middle: #d9a93c; } }
body { max-width: 1040px; margin: 0 auto; padding: 24px 20px 48px; background: var(--page);
  color: var(--ink); font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 32px 0 8px; font-size: 17px; }
h3 { margin: 0; font-size: 14px; }
p { margin: 4px 0; }
a { color: inherit; }
code, h3, .host, .records, .name { font-family: ui-monospace, monospace; }
.soft, th, dt { color: var(--soft); }
dl { display: flex; flex-wrap: wrap; gap: 8px 36px; margin: 16px 0; }
dd { margin: 0; font-size: 19px; font-weight: 600; }
.scroll { overflow-x: auto; }
.scroll > * { min-width: 720px; }
table { width: 100%; border-collapse: collapse; }
th { font-weight: normal; text-align: left; white-space: nowrap; }
th, td { padding: 4px 12px 4px 0; border-bottom: 1px solid var(--line); vertical-align: baseline; }
.number { width: 1%; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.host { width: 32%; font-size: 13px; }
.bar { width: 21%; vertical-align: middle; }
.bar svg { display: block; width: 100%; height: 12px; }
.rank, .high { color: var(--mark); font-weight: 600; white-space: nowrap; }
.middle { color: var(--middle); font-weight: 600; }
.out { fill: var(--out); }
.in { fill: var(--in); }
.mark { fill: var(--mark); }
.timeline { display: block; width: 100%; margin-top: 8px; }
.timeline text { fill: var(--soft); font-size: 12px; }
.timeline .name, .timeline .title { fill: var(--ink); }
.title { font-weight: 600; }
.tick { text-anchor: middle; }
.grid { stroke: var(--line); }
.span { stroke: var(--mark); stroke-width: 6; stroke-linecap: round; opacity: .35; }
article { margin: 10px 0; padding: 10px 14px; border: 1px solid var(--line); border-radius: 6px;
  break-inside: avoid; }
article:target { border-color: var(--mark); }
article header { display: flex; justify-content: space-between; gap: 16px; }
article header span { white-space: nowrap; }
article p { margin-top: 8px; }
.records { margin: 4px 0; font-size: 12px; }
.records div { display: flex; flex-wrap: wrap; gap: 0 14px; padding: 1px 0; }
.what { flex: 1 1 280px; word-break: break-all; }
.command { display: block; padding: 5px 8px; border-radius: 4px; background: var(--well);
  font-size: 12px; user-select: all; }
.command span { display: inline-block; }
)";

std::string_view score_style(int score) {
  if (score >= 60) return "high";
  return score >= 35 ? "middle" : "soft";
}

std::string page_heading(const ReportView& view) {
  using audit::report::size_text;
  const auto& report = view.report();
  std::string html = fmt::format("<h1>Egress report</h1>\n<p class=\"soft\">{}", view.period());
  if (const std::string scope = view.scope(); !scope.empty()) {
    html += fmt::format(" · <code>{}</code>", html_text(scope));
  }
  html += "</p>\n<dl>";
  const auto figure = [&](std::string_view name, const auto& value) {
    html += fmt::format("<div><dt>{}<dd>{}</div>", name, value);
  };
  figure("Allowed", report.traffic.allowed);
  figure("Denied", report.traffic.denied);
  figure("Bytes out", size_text(report.traffic.bytes_out));
  figure("Bytes in", size_text(report.traffic.bytes_in));
  figure("Destinations", report.destinations.size());
  figure("Baseline", report.baseline == 0 ? "none" : counted(report.baseline, "request"));
  return html + "</dl>\n";
}

std::string ranking_table(const ReportView& view) {
  if (view.items().empty()) return "<p>Nothing stands out.</p>\n";
  std::string html =
      R"(<div class="scroll"><table><tr><th class="number">#<th class="number">Score)"
      "<th>Destination<th>Strongest reason\n";
  std::size_t rank = 0;
  for (const auto& item : view.items()) {
    html += fmt::format(R"(<tr><td class="number">{0}<td class="number {1}">{2})"
                        R"(<td class="host"><a href="#item-{0}">{3}</a><td>{4})"
                        "\n",
                        ++rank, score_style(item.score), item.score, html_text(item.destination),
                        html_text(item.reasons.front().text));
  }
  return html + "</table></div>\n";
}

// A line then breaks between options, and not at a hyphen within one.
std::string command_markup(std::string_view command) {
  std::string html = html_text(command);
  for (auto at = html.find(" --"); at != std::string::npos; at = html.find(" --", at)) {
    html.replace(at, 1, "</span> <span>");
  }
  return "<span>" + html + "</span>";
}

std::string item_article(const ReportView& view, const audit::report::Item& item,
                         std::size_t rank) {
  std::string html = fmt::format(
      R"(<article id="item-{0}"><header><h3>{0}. {1}</h3><span class="{2}">score {3}</span></header>)",
      rank, html_text(item.destination), score_style(item.score), item.score);
  const auto briefs = view.briefs(item);
  for (const auto& [reason, records, command] : briefs) {
    html += fmt::format("\n<p><b>{}</b>: {}</p><div class=\"records\">", reason->kind,
                        html_text(reason->text));
    for (const auto* record : records) {
      html += fmt::format(R"(<div><span class="soft">{}</span><span class="soft">{} #{}</span>)"
                          R"(<bdi class="what">{}</bdi><span class="soft">{}</span></div>)",
                          utc_text(record->time).substr(5), html_text(record->run), record->seq,
                          html_text(record->what), html_text(record->result));
    }
    html += "</div>";
    if (!command.empty())
      html += fmt::format(R"(<code class="command">{}</code>)", command_markup(command));
  }
  if (briefs.size() < item.reasons.size()) {
    html += fmt::format(R"(<p class="soft">And {}, which --json gives.</p>)",
                        counted(item.reasons.size() - briefs.size(), "weaker reason"));
  }
  return html + "</article>\n";
}

std::string credential_table(std::span<const audit::report::CredentialUse> uses) {
  if (uses.empty()) return "<p>No credential was used.</p>\n";
  std::string html = R"(<div class="scroll"><table><tr><th>Credential<th>Destination)"
                     R"(<th class="number">Requests<th class="number">Out)";
  for (const auto& [name, destination, traffic] : uses) {
    html += fmt::format(
        "\n"
        R"(<tr><td class="host">{}<td><code>{}</code>)"
        R"(<td class="number">{}<td class="number">{})",
        html_text(name), html_text(destination), traffic.allowed,
        audit::report::size_text(traffic.bytes_out));
  }
  return html + "</table></div>\n";
}

std::string page_sections(const ReportView& view) {
  std::string html = "<h2>What deserves a look</h2>\n" + ranking_table(view);
  for (const auto& note : view.notes()) {
    html += fmt::format("<p class=\"soft\">{}</p>\n", html_text(note));
  }
  html += fmt::format(R"(<h2>Timeline</h2>
<p class="soft">In UTC. A band runs from an item's first record to its last, and a dot is a record cited below.</p>
<div class="scroll">{}</div>
<h2>Bytes by destination</h2>
<p class="soft">Bodies and tunnels, on a logarithmic scale. Orange ones are ranked above.</p>
<div class="scroll">{}</div>
<h2>Credentials by destination</h2>
{})",
                      timeline_chart(view), destination_chart(view),
                      credential_table(view.report().credentials));
  if (!view.items().empty()) html += "<h2>Reasons and records</h2>\n";
  std::size_t rank = 0;
  for (const auto& item : view.items()) html += item_article(view, item, ++rank);
  return html;
}

}  // namespace

// The policy admits the one style sheet by its digest, so markup that slipped through could
// neither run, load anything nor restyle the page.
std::string report_page(const ReportView& view) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Egress report: {}</title>
<style>{}</style>
</head>
<body>
{}{}</body>
</html>)",
                     to_base64(sha256(page_style).view()), view.period(), page_style,
                     page_heading(view), view.report().first ? page_sections(view) : "");
}

}  // namespace egret::cli
