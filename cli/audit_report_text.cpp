#include <algorithm>

#include "base/text.h"
#include "cli/audit_report_view.h"
#include "cli/console.h"

namespace egret::cli {
namespace {

using audit::report::size_text;

void print_ranked_item(const ReportView& view, const audit::report::Item& item, std::size_t rank) {
  print("\n{:>2}. {}  (score {})", rank, printable(item.destination), item.score);
  const auto briefs = view.briefs(item);
  for (const auto& [reason, records, command] : briefs) {
    print("    {}: {}", reason->kind, printable(reason->text));
    for (const auto* record : records) {
      print("      {}  {} #{}  {}{}", utc_text(record->time).substr(11), printable(record->run),
            record->seq, printable(clipped(record->what, 72)),
            record->result.empty() ? "" : "  (" + printable(record->result) + ")");
    }
    if (!command.empty()) print("      $ {}", printable(command));
  }
  if (briefs.size() < item.reasons.size()) {
    print("    and {}, which --json gives",
          counted(item.reasons.size() - briefs.size(), "weaker reason"));
  }
}

void print_credential_uses(std::span<const audit::report::CredentialUse> all) {
  if (all.empty()) return;
  const auto uses = all.first(std::min<std::size_t>(all.size(), 40));
  std::size_t name_width = 10;
  std::size_t destination_width = 11;
  for (const auto& use : uses) {
    name_width = std::max(name_width, printable(use.credential).size());
    destination_width = std::max(destination_width, printable(use.destination).size());
  }
  const auto row = [&](std::string_view name, std::string_view destination,
                       std::string_view requests, std::string_view out) {
    print("{:{}}  {:{}}  {:>8}  {:>8}", printable(name), name_width, printable(destination),
          std::min<std::size_t>(destination_width, 48), requests, out);
  };
  print_line("");
  row("CREDENTIAL", "DESTINATION", "REQUESTS", "OUT");
  for (const auto& [name, destination, traffic] : uses) {
    row(name, destination, std::to_string(traffic.allowed), size_text(traffic.bytes_out));
  }
  if (uses.size() < all.size()) print("and {} more, which --json gives", all.size() - uses.size());
}

}  // namespace

void print_report_as_text(const ReportView& view) {
  const auto& report = view.report();
  print_line(view.period());
  print("{} allowed, {} denied, {} out, {} in, {}; baseline: {}", report.traffic.allowed,
        report.traffic.denied, size_text(report.traffic.bytes_out),
        size_text(report.traffic.bytes_in), counted(report.destinations.size(), "destination"),
        report.baseline == 0 ? "none" : counted(report.baseline, "earlier request"));

  std::size_t rank = 0;
  for (const auto& item : view.items()) print_ranked_item(view, item, ++rank);
  if (rank == 0) print_line("\nNothing stands out.");
  print_credential_uses(report.credentials);

  const auto notes = view.notes();
  if (!notes.empty()) print_line("");
  for (const auto& note : notes) print_line(note);
}

}  // namespace egret::cli
