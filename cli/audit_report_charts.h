// The pictures in a report's page, as markup that needs no script and no inline style.
#pragma once

#include <string>
#include <string_view>

#include "cli/audit_report_view.h"

namespace egret::cli {

// `text` as printable() shows it, safe in an element or a quoted attribute.
std::string html_text(std::string_view text);

// When each of the first items happened, above requests and bytes out on the same axis. The report
// must have events.
std::string timeline_chart(const ReportView& view);

// Bytes out and in, for the busiest destinations and for the first items'.
std::string destination_chart(const ReportView& view);

}  // namespace egret::cli
