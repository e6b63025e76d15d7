// A report as it was asked for, and its three forms.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "audit/report/report.h"
#include "cli/audit_filter.h"

namespace egret::cli {

// `report` and `filters` must outlive it. None of its texts is printable yet.
class ReportView {
 public:
  // A reason, less what an earlier reason of its item has shown already.
  struct Brief {
    const audit::report::Reason* reason = nullptr;
    std::vector<const audit::report::Citation*> records;
    std::string command;
  };

  ReportView(const audit::report::Report& report, std::size_t top, const FilterOptions& filters,
             bool denied)
      : report_(report), top_(top), filters_(filters), denied_(denied) {}

  const audit::report::Report& report() const { return report_; }
  std::span<const audit::report::Item> items() const;

  // The item's strongest few reasons.
  std::vector<Brief> briefs(const audit::report::Item& item) const;

  // An `egret audit` command that shows all of the reason's records, and perhaps some beside them.
  // Of what the agent wrote, it holds only host names and paths made of plain characters.
  std::string command(const audit::report::Reason& reason) const;

  std::string period() const;  // `2026-01-15 22:00:00 to 2026-01-16 06:00:00 UTC`
  std::string scope() const;   // The filters, as they were typed.

  // Whole sentences on what was left out, or could not be known.
  std::vector<std::string> notes() const;

 private:
  const audit::report::Report& report_;
  std::size_t top_;
  const FilterOptions& filters_;
  bool denied_;
};

// `2026-01-15 22:00:00`, in UTC.
std::string utc_text(audit::Time time);

// Each is one object.
struct ReportJson {
  std::vector<std::string> items;
  std::vector<std::string> credentials;
  std::string summary;
};
ReportJson report_json(const ReportView& view);

void print_report_as_text(const ReportView& view);
std::string report_page(const ReportView& view);

}  // namespace egret::cli
