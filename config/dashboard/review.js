// The two views that read the whole log, and so are made only when they are asked for.

import { call } from "./api.js";
import { bytes, clock, counted, fill, make } from "./dom.js";

function view(name, path, draw) {
  const section = document.querySelector(name);
  const panel = section.querySelector(".panel");
  let latest;
  const refresh = async () => {
    panel.setAttribute("aria-busy", "true");
    if (!panel.hasChildNodes()) fill(panel, make("p.muted", "Reading the log…"));
    const mine = (latest = call("GET", path(section)).then(draw, (failure) =>
      make("p.problem", failure.message),
    ));
    const content = await mine;
    if (mine === latest) fill(panel, content).removeAttribute("aria-busy");
  };
  section.querySelector("button").addEventListener("click", refresh);
  section.querySelector("select")?.addEventListener("change", refresh);
  return refresh;
}

function reportItem({ score, destination, reasons }) {
  const tone = score >= 70 ? "bad" : score >= 40 ? "warn" : "plain";
  const reason = ({ text, records, command }) =>
    make(
      "details",
      make("summary", text),
      records.map(({ time, what, result }) =>
        make("p.request", make("span.muted", clock(time)), ` ${what} `, make("span.muted", result)),
      ),
      make("pre", command),
    );
  return make(
    "li",
    make("h3", make(`span.pill.${tone}`, `score ${score}`), " ", destination),
    reasons.map(reason),
  );
}

function report({ items, credentials, summary }) {
  const use = ({ credential, destination, allowed }) =>
    make(
      "p",
      make("span.tag", credential),
      ` went to ${destination} in ${counted(allowed, "request")}`,
    );
  return [
    make(
      "p.muted",
      `${summary.allowed} allowed and ${summary.denied} denied. ${bytes(summary.bytes_out)} left, for ${counted(summary.destinations, "destination")}.`,
    ),
    items.length ? make("ol.findings", items.map(reportItem)) : make("p", "Nothing stands out."),
    ...credentials.map(use),
    ...summary.notes.map((note) => make("p.muted", note)),
  ];
}

function chain({ state, checked, summary, damage }) {
  const tone = { intact: "good", tampered: "bad", empty: "plain" }[state];
  return [
    make("p", make(`span.pill.${tone}`, state), make("span.muted", ` as of ${clock(checked)}`)),
    ...summary.map((line) => make("p", line)),
    ...damage.map((line) => make("p.problem", line)),
  ];
}

function reportPath(section) {
  const period = section.querySelector("select").value;
  return period ? `report?last=${period}` : "report";
}

const views = [view("#report", reportPath, report), view("#chain", () => "chain", chain)];

export function loadReviews() {
  for (const refresh of views) refresh();
}
