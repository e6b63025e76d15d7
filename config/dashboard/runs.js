import { call } from "./api.js";
import { button, clock, counted, fill, keyedList, make, notify } from "./dom.js";

const section = document.querySelector("#runs");
const showsEnded = section.querySelector("[name=ended]");
const dialog = document.querySelector("dialog");
const TONES = { running: "good", exited: "plain", stopped: "plain", killed: "bad", crashed: "bad" };
const MOST_ENDED = 24;

let live = [];
let ended = [];
let doomed; // The row that the dialog asks about.

const keyOf = (row) => `${row.run} ${row.agent}`;
const titleOf = (row) => row.name ?? row.agent;
const isOver = (row) => Boolean(row.ended) || row.state === "crashed";
// Its clients would only turn to another replica.
const isReplica = (row) => row.kind === "serve" && "host" in row;

function confirmKill(row) {
  fill(dialog.querySelector("h2"), `Kill ${titleOf(row)}?`);
  fill(
    dialog.querySelector("p"),
    row.kind === "serve"
      ? `Its requests are cut off${isReplica(row) ? " on every gateway" : ""}, and refused until you run egret restart.`
      : `Run ${row.run} loses its network, and all its processes end at once.`,
  );
  doomed = row;
  dialog.showModal();
}

async function kill(row) {
  try {
    const name = isReplica(row) ? encodeURIComponent(row.agent) : row.run;
    await call("DELETE", `agents/${name}?${new URLSearchParams({ agent: row.agent })}`);
    notify(`Killed ${titleOf(row)}`);
  } catch (failure) {
    notify(failure.message, true);
  }
}

function budget({ limit, max, used, percent }) {
  const name = limit.replace("max_", "");
  const label = make(
    "div",
    make("span", name),
    make("span.muted", used === null ? `up to ${max}` : `${used} of ${max}`),
  );
  if (percent === null) return make("li", label);
  const bar = make(`progress${percent >= 100 ? ".bad" : percent >= 80 ? ".warn" : ""}`);
  Object.assign(bar, { max: 100, value: percent }).setAttribute("aria-label", name);
  return make("li", label, bar);
}

function card(first) {
  const state = make("span");
  const body = make("div.stack");
  const killer = button("button.danger", "Kill", titleOf(first), () => confirmKill(first));
  const item = make(
    "li.panel",
    make("div.heading", make("h3", titleOf(first)), state, killer),
    body,
  );
  let shown;
  item.update = (row) => {
    if (shown === (shown = JSON.stringify(row))) return;
    fill(state, row.state, row.exit_status !== null && ` (${row.exit_status})`);
    state.className = `pill ${TONES[row.state] ?? "warn"}`;
    killer.hidden = isOver(row) || row.state === "killed";
    const facts = [
      row.name && row.agent,
      `run ${row.run}`,
      row.host,
      row.backend ?? row.kind,
      row.started && `since ${clock(row.started)}`,
    ];
    fill(
      body,
      make("p.muted", facts.filter(Boolean).join(" · ")),
      row.command.length > 0 && make("code.command", row.command.join(" ")),
      row.cause && make("p.problem", row.cause),
      make(
        "p",
        row.requests !== null && `${counted(row.requests, "request")}, ${row.denied} denied `,
        row.credentials.map((name) => make("span.tag", name)),
      ),
      row.budgets.length > 0 && make("ul.budgets", row.budgets.map(budget)),
    );
  };
  return item;
}

const showCards = keyedList(section, keyOf, card);

async function refreshEnded() {
  try {
    const { agents } = showsEnded.checked ? await call("GET", "agents?all") : { agents: [] };
    ended = agents.filter(isOver).slice(-MOST_ENDED).reverse();
    showRuns(live);
  } catch (failure) {
    notify(failure.message, true);
  }
}

export function showRuns(rows) {
  const keys = new Set(rows.map(keyOf));
  const hasLostOne = live.some((row) => !keys.has(keyOf(row)));
  live = rows;
  showCards([...rows, ...ended.filter((row) => !keys.has(keyOf(row)))]);
  if (hasLostOne && showsEnded.checked) refreshEnded();
}

showsEnded.addEventListener("change", refreshEnded);
for (const choice of dialog.querySelectorAll("button")) {
  choice.addEventListener("click", () => {
    dialog.close();
    if (choice.value === "kill") kill(doomed);
  });
}
