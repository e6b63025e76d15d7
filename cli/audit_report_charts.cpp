#include "cli/audit_report_charts.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace egret::cli {
namespace {

using audit::report::Timeline;
using audit::report::Traffic;

constexpr std::size_t most_charted = 10;
constexpr double plot_left = 300;
constexpr double plot_width = 680;
constexpr double lane_height = 20;
constexpr double panel_height = 56;
constexpr double panel_gap = 14;

std::span<const audit::report::Item> charted_items(const ReportView& view) {
  return view.items().first(std::min(most_charted, view.items().size()));
}

std::chrono::seconds length_of(const Timeline& timeline) {
  return timeline.step * static_cast<std::int64_t>(timeline.steps.size());
}

double x_of(const Timeline& timeline, audit::Time time) {
  const double share = std::chrono::duration<double>(time - timeline.start) / length_of(timeline);
  return plot_left + plot_width * std::clamp(share, 0.0, 1.0);
}

std::string step_text(std::chrono::seconds step) {
  const auto seconds = step.count();
  if (seconds % 86400 == 0) return fmt::format("{} d", seconds / 86400);
  if (seconds % 3600 == 0) return fmt::format("{} h", seconds / 3600);
  return seconds % 60 == 0 ? fmt::format("{} min", seconds / 60) : fmt::format("{} s", seconds);
}

// The end of a name says whose it is, so a long one loses its start.
std::string lane_label(std::string_view destination) {
  constexpr std::size_t most = 35;
  const std::string name = printable(destination);
  if (name.size() <= most) return html_text(name);
  std::size_t start = name.size() - most + 1;
  while (start < name.size() && (name[start] & 0xC0) == 0x80) ++start;
  return "…" + html_text(name.substr(start));
}

std::string time_axis(const Timeline& timeline, double bottom) {
  std::chrono::seconds every = timeline.step;
  for (const int round : {2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400}) {
    if (length_of(timeline) / every > 9) every = std::max(every, std::chrono::seconds(round));
  }
  while (length_of(timeline) / every > 9) every *= 2;

  std::string svg;
  for (auto time = timeline.start - timeline.start.time_since_epoch() % every;
       time < timeline.start + length_of(timeline); time += every) {
    if (time < timeline.start) continue;
    const std::string text = utc_text(time);
    const std::string label = text.ends_with("00:00:00")
                                  ? text.substr(5, 5)
                                  : text.substr(11, every.count() < 60 ? 8 : 5);
    svg += fmt::format(R"(<path class="grid" d="M{0:.1f} 0V{1}"/>)"
                       R"(<text class="tick" x="{0:.1f}" y="{2}">{3}</text>)",
                       x_of(timeline, time), bottom + 4, bottom + 18, label);
  }
  return svg;
}

std::string item_lane(const Timeline& timeline, const audit::report::Item& item, std::size_t rank) {
  const double middle = (static_cast<double>(rank) - 0.5) * lane_height;
  const auto& evidence = item.reasons.front().evidence;
  std::string svg =
      fmt::format(R"(<a href="#item-{0}"><text class="name" x="0" y="{1}">{0}. {2}</text></a>)"
                  R"(<path class="span" d="M{3:.1f} {4}H{5:.1f}"/>)",
                  rank, middle + 4, lane_label(item.destination), x_of(timeline, evidence.first),
                  middle, x_of(timeline, evidence.last));
  for (const auto& record : evidence.cited) {
    svg +=
        fmt::format(R"(<circle class="mark" cx="{:.1f}" cy="{}" r="4"><title>{}</title></circle>)",
                    x_of(timeline, record.time), middle, utc_text(record.time));
  }
  return svg;
}

struct Panel {
  std::string_view title;
  std::string_view style;
  std::uint64_t Traffic::*amount;
};

std::string bar_panel(const Timeline& timeline, const Panel& panel, double top) {
  const auto shown = [&](std::uint64_t amount) {
    return panel.amount == &Traffic::bytes_out ? audit::report::size_text(amount)
                                               : std::to_string(amount);
  };
  const std::uint64_t peak = std::ranges::max(timeline.steps, {}, panel.amount).*panel.amount;
  const double bottom = top + panel_height;
  const double width = plot_width / static_cast<double>(timeline.steps.size());
  std::string svg = fmt::format(
      R"(<text class="title" x="0" y="{}">{}</text><text x="0" y="{}">at most {} in {}</text>)"
      R"(<path class="grid" d="M{} {}h{}"/>)",
      bottom - 20, panel.title, bottom - 3, shown(peak), step_text(timeline.step), plot_left,
      bottom, plot_width);
  audit::Time time = timeline.start;
  for (const auto& step : timeline.steps) {
    if (const std::uint64_t amount = step.*panel.amount; amount > 0) {
      const double height =
          std::max(1.0, panel_height * static_cast<double>(amount) / static_cast<double>(peak));
      svg += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">)"
                         "<title>{}: {}</title></rect>",
                         panel.style, x_of(timeline, time), bottom - height, width - 1, height,
                         utc_text(time), shown(amount));
    }
    time += timeline.step;
  }
  return svg;
}

// On a logarithmic scale: a model's gigabytes would otherwise flatten all the rest.
std::string byte_cells(std::string_view style, std::uint64_t bytes, std::uint64_t peak) {
  const auto length = [](std::uint64_t size) {
    return std::log2(1 + static_cast<double>(size) / 1024);
  };
  const double percent = bytes == 0 ? 0 : std::max(0.5, 100 * length(bytes) / length(peak));
  return fmt::format(R"(<td class="number">{}</td><td class="bar"><svg aria-hidden="true">)"
                     R"(<rect class="{}" width="{:.1f}%" height="100%"/></svg></td>)",
                     audit::report::size_text(bytes), style, percent);
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string html;
  for (const char c : printable(text)) {
    if (contains("&<>\"'", {&c, 1})) {
      html += fmt::format("&#{};", static_cast<int>(c));
    } else {
      html += c;
    }
  }
  return html;
}

std::string timeline_chart(const ReportView& view) {
  const Timeline& timeline = view.report().timeline;
  std::string svg;
  std::size_t rank = 0;
  for (const auto& item : charted_items(view)) svg += item_lane(timeline, item, ++rank) + '\n';
  double bottom = static_cast<double>(rank) * lane_height;
  for (const Panel& panel :
       {Panel{"Bytes out", "out", &Traffic::bytes_out}, Panel{"Allowed", "in", &Traffic::allowed},
        Panel{"Denied", "mark", &Traffic::denied}}) {
    svg += bar_panel(timeline, panel, bottom + panel_gap) + '\n';
    bottom += panel_gap + panel_height;
  }
  return fmt::format(
      R"(<svg class="timeline" viewBox="0 0 1000 {}" aria-label="Timeline">{}{}</svg>)",
      bottom + 24, time_axis(timeline, bottom), svg);
}

std::string destination_chart(const ReportView& view) {
  const auto& destinations = view.report().destinations;
  const auto items = charted_items(view);
  const std::uint64_t peak =
      std::max(view.report().traffic.bytes_out, view.report().traffic.bytes_in);

  std::string html = R"(<table><tr><th>Destination<th class="number">Allowed)"
                     R"(<th class="number">Out<th><th class="number">In<th>)";
  const auto add_row = [&](std::string_view label, std::string_view style, const Traffic& traffic) {
    html += fmt::format(
        "\n"
        R"(<tr><td class="host">{}</td><td class="number">{}</td>{}{})",
        label, traffic.allowed, byte_cells(style, traffic.bytes_out, peak),
        byte_cells("in", traffic.bytes_in, peak));
  };
  Traffic rest;
  std::size_t others = 0;
  std::size_t place = 0;
  for (const auto& [name, traffic] : destinations) {
    if (traffic.allowed == 0) continue;
    const auto item = std::ranges::find(items, name, [](const audit::report::Item& each) {
      return each.reasons.front().destination;
    });
    if (item != items.end()) {
      add_row(fmt::format(R"({0} <a class="rank" href="#item-{1}">#{1}</a>)",
                          html_text(name.starts_with("**.") ? item->destination : name),
                          item - items.begin() + 1),
              "mark", traffic);
    } else if (place < most_charted) {
      add_row(html_text(name), "out", traffic);
    } else {
      rest.add(traffic);
      ++others;
    }
    ++place;
  }
  if (others > 0) add_row(counted(others, "other"), "out", rest);
  return html + "</table>";
}

}  // namespace egret::cli
