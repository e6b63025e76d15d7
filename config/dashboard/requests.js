import { call } from "./api.js";
import { bytes, clock, fill, make } from "./dom.js";

const section = document.querySelector("#requests");
const form = section.querySelector("form");
const paused = section.querySelector("[name=paused]");
const older = section.querySelector(".older");
const PAGE = 200;
const MOST_PAGES_AT_ONCE = 5;

let records = new Map();
let room = PAGE;
let query = new URLSearchParams();
let next = null; // The cursor for older records.
let isDue = false;

function target(record) {
  if (record.event === "command") return record.command.join(" ");
  const isUsual = record.port === (record.scheme === "http" ? 80 : 443);
  const host = record.host?.includes(":") ? `[${record.host}]` : (record.host ?? "");
  const port = record.port && !isUsual ? `:${record.port}` : "";
  const search = record.query ? `?${record.query}` : "";
  return `${record.scheme === "http" ? "http://" : ""}${host}${port}${record.path ?? ""}${search}`;
}

function row(record) {
  const isAllowed = record.decision === "allow";
  const tokens = (record.tokens_in ?? 0) + (record.tokens_out ?? 0);
  const result = isAllowed
    ? [record.status, record.outcome !== "complete" && record.outcome]
    : [record.reason];
  return make(
    "tr",
    make("td.muted.time", clock(record.time)),
    make("td", record.agent),
    make(
      "td",
      make(
        `span.pill.${isAllowed ? "good" : "bad"}`,
        isAllowed && record.approval ? "approved" : record.decision,
      ),
    ),
    make(
      "td.request",
      make("b", record.method || record.event),
      ` ${target(record)} `,
      (record.acts ?? []).slice(0, 5).map((act) => make("span.tag", act)),
      (record.credentials ?? []).map((name) => make("span.tag", name)),
      record.observed && make("span.pill.warn", "observed"),
      (record.findings ?? []).map((name) => make("span.pill.warn", name)),
    ),
    make(
      "td",
      result.filter(Boolean).join(" "),
      tokens > 0 && make("span.muted", ` ${tokens.toLocaleString("en")} tokens`),
    ),
    make("td.number", bytes(record.bytes_out)),
    make("td.number", bytes(record.bytes_in)),
  );
}

// By when each ended, or else a long one would be among the oldest as soon as it came.
const endOf = (record) => Date.parse(record.time) + (record.duration_ms ?? 0);

function newestFirst() {
  return [...records].sort(([, a], [, b]) => endOf(b) - endOf(a) || b.seq - a.seq);
}

function trim() {
  if (records.size <= room) return;
  const kept = newestFirst().slice(0, room);
  records = new Map(kept);
  next = new Date(endOf(kept.at(-1)[1])).toISOString().replace("Z", "999Z~0");
}

function draw() {
  trim();
  fill(
    section.querySelector("tbody"),
    newestFirst().map(([, record]) => (record.row ??= row(record))),
  );
  section.querySelector(".empty").hidden = records.size > 0;
  older.hidden = !next;
}

function keep(record) {
  const key = `${record.run} ${record.seq}`;
  const isStale = record.outcome === "in_progress" && records.has(key);
  if (record.decision && !isStale) records.set(key, record);
}

// The log also has events that are not requests, so a page may hold few.
async function fetchOlder(signal) {
  const wanted = records.size + PAGE / 2;
  for (
    let pages = 0;
    pages < MOST_PAGES_AT_ONCE && records.size < wanted && (next || !pages);
    pages++
  ) {
    const more = new URLSearchParams({
      order: "newest",
      limit: PAGE,
      ...(next && { cursor: next }),
    });
    const page = await call("GET", `audit?${query}&${more}`, { signal });
    page.events.forEach(keep);
    next = page.next;
  }
  room = Math.max(room, records.size);
  draw();
}

export function showProblem(text) {
  fill(section.querySelector(".problem"), text);
}

// Calls `use` with the filters whenever they have changed and are valid.
export function onFilters(use) {
  let timer;
  let checking;
  const check = async () => {
    const typed = [...new FormData(form)].map(([name, value]) => [
      name,
      name === "deny" ? "true" : value.trim(),
    ]);
    const wanted = new URLSearchParams(typed.filter(([, value]) => value));
    checking?.abort();
    checking = new AbortController();
    try {
      await call("GET", `audit?${wanted}&limit=1`, { signal: checking.signal });
      showProblem("");
      use(wanted);
    } catch (failure) {
      if (failure.name !== "AbortError") showProblem(failure.message);
    }
  };
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(check, 250);
  });
}

export function loadRequests(filters, signal) {
  [query, records, room, next] = [filters, new Map(), PAGE, null];
  return fetchOlder(signal);
}

export function addRecord(record) {
  keep(record);
  if (records.size > 2 * room) trim();
  if (isDue) return;
  isDue = true;
  setTimeout(() => {
    isDue = false;
    if (!paused.checked) draw();
  }, 100);
}

paused.addEventListener("change", () => paused.checked || draw());
older.addEventListener("click", () =>
  fetchOlder().catch((failure) => showProblem(failure.message)),
);
